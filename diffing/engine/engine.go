// Package engine is what an engine and the core say to each other.
package engine

import "fleetdiff/diffing"

// The parts of a snapshot.
type (
	Snapshot     = diffing.Snapshot
	Role         = diffing.Role
	Item         = diffing.Item
	Problem      = diffing.Problem
	Origin       = diffing.Origin
	Part         = diffing.Part
	Planned      = diffing.Planned
	Subject      = diffing.Subject
	ReplaceOrder = diffing.ReplaceOrder
	Loader       = diffing.Loader
	Info         = diffing.Traits
	Finder       = diffing.Opener
)

// Their values.
const (
	Read          = diffing.Input
	PassThrough   = diffing.PassThrough
	Resource      = diffing.Resource
	Keys          = diffing.Keys
	Uncounted     = diffing.Uncounted
	Sets          = diffing.Sets
	Referenced    = diffing.Referenced
	Overridden    = diffing.Overridden
	Includes      = diffing.Includes
	Object        = diffing.Object
	Output        = diffing.Output
	Invocation    = diffing.Invocation
	DeferredRead  = diffing.DeferredRead
	DriftedObject = diffing.DriftedObject
	UnreadObjects = diffing.UnreadObjects
	Variables     = diffing.Variables
	DestroyFirst  = diffing.DestroyFirst
	CreateFirst   = diffing.CreateFirst
	KeepOld       = diffing.KeepOld
)

// Saved returns an engine for snapshots that were made elsewhere, by target name.
func Saved(info Info, before, after map[string]Loader) Finder {
	return diffing.Saved(info, before, after)
}
