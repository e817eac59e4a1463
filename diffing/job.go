// Package diffing runs a comparison: it selects the targets that a change
// touches, evaluates both sides, and has the differences judged and reported.
//
// The stages are packages of their own: inputs, fleet, compare, findings, gate, learn, redact and group.
// Nothing here knows an engine by name, or about GitLab or Gerrit.
package diffing

import (
	"runtime"
	"slices"
	"time"

	"fleetdiff/diffing/mount"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
)

// A Job is one comparison. It must not be changed once a run has started.
type Job struct {
	// Base is the target branch's tip, and Head the change merged into it.
	// Both are nil when saved files are compared.
	Base, Head *git.Tree
	Change     report.Change
	// Fleet is set if the change is to a library that the trees have mounted.
	// NewPlace is where, if the fleet itself has nothing there.
	Fleet    *report.Fleet
	NewPlace string
	// Unopened is why the fleet could not be opened. Such a job has no trees, evaluates nothing, and blocks.
	Unopened error
	// Dependencies are the changes in other repositories that belong with this one.
	Dependencies []report.Dependency
	// Settings come from a trusted branch, never from the change.
	Settings config.Repo
	Grants   config.Grants
	// Selectors add to the automatic choice of targets; with Only, they replace it.
	Selectors selector.Set
	Only      bool
	// All evaluates every target.
	All bool
	// Jobs is how many targets are evaluated at once; the default is the number of cores.
	Jobs int
	// Started is when the time budget began, for a job shared among machines; the default is now.
	Started time.Time
	// Cache belongs to this project alone, and may be nil. Only what Base gave is put there.
	Cache cache.Store
	// KeepItems fills Target.Items, which PCC's format needs.
	KeepItems bool
	// Room is how many bytes the differences may take before further targets are left unchecked; 0 is the default.
	Room int
	// Notes are added to the report's own. RoutineNotes are those that every run of this set-up has.
	Notes, RoutineNotes []string
	// Progress, if set, is called as targets finish, one call at a time.
	Progress func(done, total int)
}

// Mount gives the job its trees, and what was learnt in making them.
func (j *Job) Mount(sides *mount.Sides) {
	j.Base, j.Head, j.Fleet, j.NewPlace = sides.Base, sides.Head, sides.Fleet, sides.NewPlace
	j.Dependencies = slices.Concat(j.Dependencies, sides.Dependencies)
	j.Notes = slices.Concat(j.Notes, sides.Notes)
}

// Workers returns Jobs, or its default.
func (j *Job) Workers() int {
	if j.Jobs > 0 {
		return j.Jobs
	}
	return runtime.GOMAXPROCS(0)
}
