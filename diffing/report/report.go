// Package report names the outcome of a run.
package report

import "fleetdiff/diffing"

// The parts of a report.
type (
	Report      = diffing.Report
	Change      = diffing.Change
	Verdict     = diffing.Verdict
	State       = diffing.State
	Target      = diffing.Target
	Items       = diffing.Items
	ItemPair    = diffing.ItemPair
	Action      = diffing.Action
	Attribution = diffing.Attribution
	Edit        = diffing.Edit
	Location    = diffing.Location
	Field       = diffing.Field
	Cause       = diffing.Cause
	Failure     = diffing.Failure
	Note        = diffing.Note
	Engine      = diffing.Traits
)

// The values of states, actions and attributions.
const (
	Version       = diffing.Version
	Unchanged     = diffing.Unchanged
	Changed       = diffing.Changed
	Broken        = diffing.Broken
	Fixed         = diffing.Fixed
	Failing       = diffing.Failing
	Added         = diffing.Added
	Removed       = diffing.Removed
	Unchecked     = diffing.Unchecked
	Create        = diffing.Create
	Update        = diffing.Update
	Replace       = diffing.Replace
	Delete        = diffing.Delete
	Move          = diffing.Move
	Import        = diffing.Import
	Forget        = diffing.Forget
	Caused        = diffing.Caused
	Altered       = diffing.Altered
	Resolved      = diffing.Resolved
	Pending       = diffing.Pending
	Drift         = diffing.Drift
	Unstable      = diffing.Unstable
	HostMark      = diffing.HostMark
	ShortHostMark = diffing.ShortHostMark
)

// Percent returns part of whole with two decimals.
func Percent(part, whole int) float64 { return diffing.Percent(part, whole) }
