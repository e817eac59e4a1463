// Package findings gathers what evaluations find, from any number of rounds and machines, and keeps each thing once.
package findings

import (
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/packed"
)

// Findings are what evaluating some tasks gave: only the differences, each once.
// They survive a trip through JSON. They hold secrets, and must be kept private.
type Findings struct {
	Targets     []report.Target
	Differences []*compare.Difference
	Failures    []report.Failure
	Effects     []report.Effect
	Warnings    []report.Warning
	Notes       []report.Note
	Gaps        []Gap
	// Read are the changed files that some target read.
	Read []string
	// Secrets are those of the targets that have something to report, and OtherSecrets those of the rest.
	Secrets, OtherSecrets []string

	// Provisional are the results that a later round may replace, and Deltas those of their differences.
	Provisional []Provisional
	Deltas      map[compare.Identity][]compare.Delta
	// Updates say what the targets asked and exported, and Blobs holds each export once.
	Updates []Update
	Blobs   map[string][]byte
}

// An Update is what evaluating a target told of its part in the fleet.
type Update struct {
	Engine string
	fleet.Update
}

// Unchecked returns the findings of a target that could not be evaluated.
func Unchecked(target report.Target, why string) *Findings {
	target.State = report.Unchecked
	return &Findings{Targets: []report.Target{target}, Failures: []report.Failure{{
		Engine: target.Engine, State: report.Unchecked, Targets: []string{target.Name}, Message: why,
	}}}
}

// LacksAny reports whether some task's target could not be evaluated.
func (f *Findings) LacksAny() bool {
	return slices.ContainsFunc(f.Targets, func(t report.Target) bool { return t.State == report.Unchecked }) ||
		slices.ContainsFunc(f.Updates, func(u Update) bool { return u.Lost != "" })
}

// plainFindings lacks the methods of Findings, so that gob looks at its fields.
type plainFindings Findings

// MarshalText uses gob, since values and paths may hold bytes that JSON cannot.
func (f *Findings) MarshalText() ([]byte, error) { return packed.Marshal((*plainFindings)(f)) }

// UnmarshalText undoes MarshalText.
func (f *Findings) UnmarshalText(text []byte) error {
	return packed.Unmarshal(text, (*plainFindings)(f))
}
