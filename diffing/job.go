// Package diffing runs a comparison: it selects the targets that a change
// touches, evaluates both sides, and has the differences judged and reported.
//
// The stages are packages of their own: inputs, compare, gate, redact and group.
// Nothing here knows an engine by name, or about GitLab or Gerrit.
package diffing

import (
	"runtime"
	"time"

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
	// Notes are added to the report's own.
	Notes []string
	// Progress, if set, is called as targets finish, one call at a time.
	Progress func(done, total int)
}

// Workers returns Jobs, or its default.
func (j *Job) Workers() int {
	if j.Jobs > 0 {
		return j.Jobs
	}
	return runtime.GOMAXPROCS(0)
}
