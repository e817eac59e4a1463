package report

import "slices"

// An Effect is something that applying the change does beyond its edits, with every target that it happens on.
type Effect struct {
	Engine  string     `json:"engine" redact:"name"`
	Kind    EffectKind `json:"kind" redact:"-"`
	Address string     `json:"address" redact:"name"`
	Targets []string   `json:"targets" redact:"name"`
	PerHost bool       `json:"per_host,omitempty"`
	// By are the addresses of edits that set it off: up to five from each target.
	By     []string `json:"by" redact:"name"`
	Causes []Cause  `json:"causes,omitempty"`
	// Reach is set if the targets differ in their causes.
	Reach Reach `json:"reach,omitempty"`
	// Through are the other targets that those edits come from.
	Through []string `json:"through,omitempty" redact:"name"`
}

// EffectKind says what happens.
type EffectKind string

// The kinds of effect.
const (
	Stop    EffectKind = "stop"    // a service
	Remove  EffectKind = "remove"  // a package or a user
	Restart EffectKind = "restart" // a service or a mount that gets an event
	Run     EffectKind = "run"     // a command that gets an event
)

// EffectKinds are in the order of their danger.
var EffectKinds = []EffectKind{Stop, Remove, Restart, Run}

// Absorb adds the targets and causes of the same effect elsewhere.
func (e *Effect) Absorb(other Effect) {
	e.Targets, e.Causes, e.Reach = e.Blame().Join(other.Blame())
	e.By, e.Through = JoinNames(e.By, other.By), JoinNames(e.Through, other.Through)
}

// JoinNames returns the names of two ordered lists, in order, and changes neither.
func JoinNames(a, b []string) []string {
	isNew := func(name string) bool {
		_, known := slices.BinarySearch(a, name)
		return !known
	}
	if !slices.ContainsFunc(b, isNew) {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
