package report

import (
	"cmp"
	"slices"
	"strings"
)

// A Fleet is a repository that uses the library which the change edits.
type Fleet struct {
	Name string `json:"name" redact:"name"`
	// Branch is the one that the library was mounted into, and Commit its tip.
	Branch string `json:"branch,omitempty" redact:"name"`
	Commit string `json:"commit,omitempty" redact:"-"`
	// Paths are where the fleet has the library.
	Paths []string `json:"paths,omitempty" redact:"name"`
	// Pin is the commit, tag or version that the fleet holds the library at, if it does.
	// The effect then arrives only with the fleet's bump.
	Pin string `json:"pin,omitempty" redact:"name"`
	// PinDiffers is set if that is not the change's base, so that the bump brings more than the report shows.
	PinDiffers bool `json:"pin_differs,omitempty"`
	// Pass is the verdict of the fleet's own gate.
	Pass bool `json:"pass"`
}

// A Dependency is a change in another repository that belongs with this one.
type Dependency struct {
	// Name is empty for one that was not read and that only another change names, whose text may be private.
	Name   string          `json:"name" redact:"name"`
	URL    string          `json:"url,omitempty" redact:"name"`
	Commit string          `json:"commit,omitempty" redact:"-"`
	State  DependencyState `json:"state" redact:"-"`
	// Through is the dependency that leads to this one, unless the change itself does.
	Through string `json:"through,omitempty" redact:"name"`
	// Mounted is set if it was merged in along with the change, so that the report shows the effect of both.
	Mounted bool `json:"mounted,omitempty"`
}

// DependencyState says where a dependency stands.
type DependencyState string

// The states of a dependency.
const (
	DependencyOpen       DependencyState = "open"
	DependencyMerged     DependencyState = "merged"
	DependencyTogether   DependencyState = "together" // the forge merges both at once
	DependencyAbandoned  DependencyState = "abandoned"
	DependencyUnreadable DependencyState = "unreadable" // it does not exist, or is private
	DependencyUnlinked   DependencyState = "unlinked"   // its repository has no part in the fleet, and was not asked
	DependencyBranch     DependencyState = "branch"     // a module's unmerged branch of the same name as the change's
	DependencyCycle      DependencyState = "cycle"      // the name lists changes that wait for each other
	DependencyExcess     DependencyState = "excess"     // there are too many to follow, and the name is the limit
)

// Waits reports whether the change names a dependency that has not merged. Nobody can accept
// that: the report does not say what the change would do alone.
func (r *Report) Waits() bool { return slices.ContainsFunc(r.Dependencies, Dependency.Awaited) }

// Awaited reports whether the change cannot merge while the dependency stands as it does.
func (d Dependency) Awaited() bool {
	return slices.Contains([]DependencyState{
		DependencyOpen, DependencyAbandoned, DependencyUnreadable, DependencyCycle, DependencyExcess,
	}, d.State)
}

// Label tells a target from one of the same name in another fleet.
func Label(target, fleet string) string { return target + "@" + fleet }

// HostOf returns the name of the host that a key stands for.
func HostOf(key string) string {
	host, _, _ := strings.Cut(key, "@")
	return host
}

// Key is how edits, failures, warnings and notes name the target.
func (t Target) Key() string { return cmp.Or(t.Label, t.Name) }

// Labelled returns the report with each target's key as its name. It shares all else with r.
func (r *Report) Labelled() *Report {
	if len(r.Fleets) < 2 {
		return r
	}
	labelled := *r
	labelled.Targets = slices.Clone(r.Targets)
	for i, target := range r.Targets {
		labelled.Targets[i].Name = target.Key()
	}
	return &labelled
}
