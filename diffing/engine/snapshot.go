package engine

import (
	"errors"
	"fmt"

	"fleetdiff/internal/value"
)

// A Snapshot is what one target gets at one tree.
type Snapshot struct {
	// Items have distinct addresses, in any order.
	Items []Item
	// Problems, if any, say why the target does not render; Items are then ignored.
	Problems []Problem
	// Unfinished, if set, says what fleetdiff could not give the evaluation, which therefore has no Items.
	// A touched target is then unchecked. For the others, Gaps must cover all that it might have gone on to read.
	Unfinished string
	// Faults say why the target could not apply what it gets. One that the base lacks breaks it.
	Faults []Problem
	// Retired is set for a target that the change removes, and that was evaluated so that
	// this hides no breakage. It is broken if the change breaks it, and otherwise removed.
	Retired bool
	// Warnings are the tool's own. Only those that the base lacks are shown.
	Warnings []Problem
	// Notes say what the reader should know of this evaluation, such as a skipped source.
	Notes []string
	// Secrets are strings to hide wherever they turn up, beyond those that Items reveal.
	Secrets []string
	// Plan is filled in by engines that plan.
	Plan Plan

	// Inputs are all that was read, or looked for in vain.
	Inputs []Input
	// Untraced, if set, says why Inputs may be incomplete. It completes "selected because …".
	Untraced string
	Gaps     []Gap
	// Kind, if set, gathers the target with similar ones better than its name does.
	Kind     string
	Contents Contents
	// Saved, if set, is what the cache keeps, and hands back in a later Request.
	Saved []byte

	// Exports, if set, returns what the target offers others under a topic, or nothing. The same snapshot
	// must give the same bytes at any tree, so they hold no line numbers.
	Exports func(topic string) []byte
	// Graph, if set, tells what applying the snapshot would refresh on a target that has the items before.
	// Only the head's is asked, and only if it differs.
	Graph func(before []Item) *Graph
	// Origins, if set, tells where a value came from. path is the map keys below the item, and
	// edited the parts of the target's inputs that the change edits. A problem is asked with no address.
	Origins func(address string, path []string, edited []Part) []Origin
}

// Failed reports whether the target does not render. A nil snapshot, of a side that lacks the target, has not failed.
func (s *Snapshot) Failed() bool { return s != nil && len(s.Problems) > 0 }

// Contents are what the O:, P:, C: and R: selectors look at.
type Contents struct{ Classes, Types []string }

// Role says how an item is counted and shown.
type Role uint8

// The roles of items.
const (
	// Resource counts as one item.
	Resource Role = iota
	// PassThrough counts as one item but only passes values on, like a Puppet class.
	PassThrough
	// Keys is a map whose leaves count one each, addressed by their key paths.
	// The address "parameters" is left out of those paths.
	Keys
	// Uncounted is noted if it alone differs, but changes no target.
	Uncounted
)

// An Item is a resource, a tree of pillar keys or a planned action.
type Item struct {
	Address string
	Role    Role
	Value   *value.Value
	// Planned is set by engines that plan; Value is then the value after the action.
	Planned *Planned
	// Feeds is set for Keys that the other items are made from. A key whose edit shows in those passes through.
	Feeds bool
	// OwnMarks is set if the value's sensitive marks are fleetdiff's and not the tool's. They are then not compared.
	OwnMarks bool
	// Exporter names the other target that the item was collected from.
	Exporter string
}

// Size is how much the item adds to its target's total.
func (item Item) Size() int {
	switch {
	case item.Role == Uncounted || item.Role == Keys && (item.Value == nil || len(item.Value.Items) == 0):
		return 0
	case item.Role == Keys:
		return item.Value.Leaves()
	}
	return 1
}

// A Problem is one reason why a target does not render.
type Problem struct {
	// Message should be the same for every target with this problem. `Backticks` mark names.
	Message string
	// File and Line are where it shows, relative to the repository.
	File string
	Line int
	// Key is the pillar key that has no value, if that is known.
	Key string
	// MayLackData is set for a fault that may show only for want of private data. If the base has it too, it is a note.
	MayLackData bool `json:",omitzero"`
	// Origins are the places that may have caused it, beyond File and Line.
	Origins []Origin
	// Missing, if set, is the address and path of a value that was looked for in
	// vain. Where it came from on the base may be the cause.
	Missing []string
}

// String returns the problem with its place and key.
func (p Problem) String() string {
	if p.Key != "" {
		p.Message += ", for `" + p.Key + "`"
	}
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	case p.File != "":
		return p.File + ": " + p.Message
	}
	return p.Message
}

// Error lets Targets return a fault in the tree's own code.
func (p *Problem) Error() string { return p.String() }

// IsProblem reports whether an error is such a fault.
func IsProblem(err error) bool {
	_, is := errors.AsType[*Problem](err)
	return is
}

// An Origin is a place that had a part in a value. Those that the change edits become causes.
type Origin struct {
	File string
	// Line and EndLine are inclusive. Line 0 stands for the whole file.
	Line, EndLine int
	Relation      Relation
	// Key is what the place sets, where that is known.
	Key string
}

// Relation says how an origin took part in a value.
type Relation string

// The relations of an origin to a value.
const (
	Sets       Relation = "sets"
	Referenced Relation = "referenced"
	// Overridden is never a cause.
	Overridden Relation = "overridden"
	// Includes and Read are causes only if no origin that Sets or is Referenced is.
	Includes Relation = "includes"
	Read     Relation = "input"
	// Lacks is for what is deleted since its code is gone. File is then a glob, and Key an extended regular
	// expression for the line that is missing there. Only the history can make a cause of it.
	Lacks Relation = "lacks"
	// Unrelated is for a Key that was read, but for other values. It is no cause, unless the other side says so.
	Unrelated Relation = "unrelated"
)
