package report

import "fleetdiff/internal/value"

// State is what the change does to a target.
type State string

// The states of a target.
const (
	Unchanged State = "unchanged"
	Changed   State = "changed"
	Broken    State = "broken" // only the change fails
	Fixed     State = "fixed"
	Failing   State = "failing" // both sides fail
	Added     State = "added"
	Removed   State = "removed"
	Unchecked State = "unchecked"
)

// Affected reports whether the change is known to do something to a target in this state.
func (s State) Affected() bool { return s != Unchanged && s != Unchecked && s != Failing }

// A Target is a host or a Terraform root.
type Target struct {
	Name   string `json:"name" redact:"name"`
	Engine string `json:"engine" redact:"name"`
	Kind   string `json:"kind,omitempty" redact:"name"`
	State  State  `json:"state" redact:"-"`
	// Fleet is the repository that has the target, if the change is to a library.
	Fleet string `json:"fleet,omitempty" redact:"name"`
	// Label stands for the name in the report's other lists, if another fleet has a target of that name too.
	Label string `json:"label,omitempty" redact:"name"`
	// Evaluated is false if recorded inputs proved the target untouched, or its turn never came.
	Evaluated bool `json:"evaluated"`
	// Touched is false if inputs proved the target untouched, even if it was evaluated.
	Touched bool `json:"touched,omitempty"`
	// Reason completes "selected because …" or "left out because …".
	Reason string `json:"reason,omitempty" redact:"name"`
	// Changed of Total items differ. Percent has two decimals, and is not 0 if any does.
	Total   int     `json:"total"`
	Changed int     `json:"changed"`
	Percent float64 `json:"percent"`
	// Actions counts what the change causes.
	Actions map[Action]int `json:"actions,omitempty" redact:"-"`
	// Altered, Resolved and Pending count planned actions by their Attribution.
	Altered  int `json:"altered,omitempty"`
	Resolved int `json:"resolved,omitempty"`
	Pending  int `json:"pending,omitempty"`
	// Abandoned counts the objects that a root leaves behind, since the change points it at another state.
	Abandoned int `json:"abandoned,omitempty"`
	// Neighbour is the most similar host that an added one was compared with.
	Neighbour string `json:"neighbour,omitempty" redact:"name"`
	// Refreshes are the addresses that applying the change would restart or run.
	Refreshes []string `json:"refreshes,omitempty" redact:"name"`
	// Asks is set if the target reads from others. Through are those that the change reaches it by; of hosts, up to 20.
	Asks    bool     `json:"asks,omitempty"`
	Through []string `json:"through,omitempty" redact:"name"`
	// Items is set if the job asked for it and both sides rendered.
	Items *Items `json:"-"`
}

// Items are the items of one target that differ, whole and redacted.
type Items struct {
	BaseTotal int
	Differing []ItemPair
}

// An ItemPair is an item on both sides; a side that lacks it is nil. Secrets
// have become text, which differs between the sides if the secret did.
type ItemPair struct {
	Address       string `redact:"name"`
	Before, After *value.Value
}

// Percent returns part of whole with two decimals. It is 0 only if part is,
// and 100 only if part is all.
func Percent(part, whole int) float64 {
	if part <= 0 {
		return 0
	}
	if part >= whole {
		return 100
	}
	return float64(min(max((part*20000/whole+1)/2, 1), 9999)) / 100
}
