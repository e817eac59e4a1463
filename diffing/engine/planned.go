package engine

import (
	"fmt"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
	"fleetdiff/internal/words"
)

// Planned is what a plan means to do to one resource.
type Planned struct {
	Subject Subject
	// Action is empty if the plan leaves the object alone, as a plain move or import does.
	Action report.Action
	// Prior is the value before the action. With no action, it and the item's value may be nil.
	Prior *value.Value
	// ReplacePaths lead to the attributes that force a replacement.
	ReplacePaths [][]string
	// MovedFrom is the address that the object has in the state, if that is another.
	MovedFrom string
	Imported  bool
	// ImportID names the object that is imported, if the plan says.
	ImportID string
	// Order says how a replacement is done.
	Order ReplaceOrder
	// OnlyMarks is set for an update that changes nothing but what is marked sensitive.
	OnlyMarks bool
	// Concealed is set if the plan hides a new value even from fleetdiff, as text does.
	Concealed bool
	// Type is the resource type.
	Type string
	// Remarks are whole sentences on why the action is planned.
	Remarks []string
}

// Subject says what a planned item is. Only objects are counted.
type Subject uint8

// The subjects of a plan.
const (
	Object        Subject = iota
	Output                // an output of the root
	Invocation            // a provider's action that applying runs
	DeferredRead          // a data source that is read only when applying
	DriftedObject         // what refreshing found; its address may be an Object's too
	UnreadObjects         // objects that a text plan destroys by its totals, but does not list
	Variables             // the root's variables, which are searched for secrets and never shown
)

// ReplaceOrder says what becomes of the old object in a replacement.
type ReplaceOrder uint8

// The ways to replace.
const (
	DestroyFirst ReplaceOrder = iota
	CreateFirst
	KeepOld
)

// A Plan is what the snapshot of a plan says beside its items.
type Plan struct {
	// State is the version of the state that was planned against, if that is known.
	State StateVersion
	// Expression, if set, identifies the code that gives an item its value at a path.
	Expression func(address string, path []string) Expression
	// Awaited are the outputs of other roots for which the plan had only a stand-in.
	Awaited []Awaited
}

// A StateVersion changes whenever a state is written. States of different origin have different lineages.
type StateVersion struct {
	Lineage string
	Serial  uint64
}

// An Expression holds ids that are equal for equal code: that of an attribute, and all that it draws on.
type Expression struct{ Own, Sources string }

// Awaited is an output of another root that is unknown until that root is applied.
type Awaited struct {
	Target, Output string
	// ID is equal on both sides if the output comes about in the same way.
	ID string
	// Dependents are the addresses that depend on it, or empty if any may.
	Dependents []string
	// OnlyNew is set if none of those exists yet.
	OnlyNew bool
}

// String says what is unknown, and what depends on that.
func (a Awaited) String() string {
	dependents := "any of this root may depend"
	if n := len(a.Dependents); n > 0 {
		dependents = words.Names(a.Dependents, 10) + words.Agree(n, " depends", " depend")
	}
	return fmt.Sprintf("The output `%s` of `%s` is unknown until that is applied, and %s on it.",
		a.Output, a.Target, dependents)
}
