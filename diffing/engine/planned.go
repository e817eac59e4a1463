package engine

import (
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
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
