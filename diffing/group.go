package diffing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A collection keeps each edit, failure and note once, with all its targets.
// The order in which things are added makes no difference to what it holds.
type collection struct {
	targets  []Target
	edits    map[string]*Edit
	failures map[string]*Failure
	notes    map[string]*Note
}

func newCollection() *collection {
	return &collection{edits: map[string]*Edit{}, failures: map[string]*Failure{}, notes: map[string]*Note{}}
}

func (c *collection) add(part *Findings) {
	c.targets = append(c.targets, part.Targets...)
	for _, edit := range part.Edits {
		gather(c.edits, edit.identity(), edit, (*Edit).absorb)
	}
	for _, failure := range part.Failures {
		gather(c.failures, failure.identity(), failure, (*Failure).absorb)
	}
	for _, note := range part.Notes {
		gather(c.notes, note.Text, note, func(n *Note, other Note) { n.Targets = append(n.Targets, other.Targets...) })
	}
}

func gather[T any](groups map[string]*T, identity string, one T, absorb func(*T, T)) {
	if group := groups[identity]; group != nil {
		absorb(group, one)
	} else {
		groups[identity] = &one
	}
}

func (c *collection) findings() *Findings {
	return &Findings{Targets: c.targets, Edits: inOrder(c.edits), Failures: inOrder(c.failures), Notes: inOrder(c.notes)}
}

func inOrder[T any](groups map[string]*T) []T {
	var all []T
	for _, identity := range slices.Sorted(maps.Keys(groups)) {
		all = append(all, *groups[identity])
	}
	return all
}

// identity is equal for edits that are one entry: the same lines go and come.
// Unchanged lines count only where they say where something is inserted.
func (e Edit) identity() string {
	var id strings.Builder
	write := func(texts ...string) {
		for _, text := range texts {
			id.WriteString(text)
			id.WriteByte(0)
		}
	}
	write(e.Engine, string(e.Attribution), string(e.Action), e.Cosmetic, flag(e.PassThrough), flag(e.Destroys), flag(e.PerHost))
	if len(e.Resources) == 0 {
		write(e.Address)
	}
	write(e.Hints...)
	for _, field := range e.Fields {
		write("\x01", field.Path, flag(field.Forces))
		write(withoutContext(field.Diff)...)
	}
	return id.String()
}

func flag(set bool) string {
	if set {
		return "y"
	}
	return ""
}

func (e *Edit) absorb(other Edit) {
	e.Targets = append(e.Targets, other.Targets...)
	e.Resources = append(e.Resources, other.Resources...)
	e.Causes = unite(e.Causes, other.Causes)
	for i, theirs := range other.Fields {
		if ours := e.Fields[i]; !slices.Equal(ours.Diff, theirs.Diff) || ours.ContextVaries != theirs.ContextVaries {
			e.Fields = slices.Clone(e.Fields)
			e.Fields[i].Diff, e.Fields[i].ContextVaries = commonContext(ours.Diff, theirs.Diff), true
		}
	}
}

func unite(a, b []Cause) []Cause {
	if slices.Equal(a, b) {
		return a
	}
	return sortCauses(slices.Concat(a, b))
}

func (f Failure) identity() string {
	return fmt.Sprintf("%s\x00%s\x00%s\x00%d\x00%t\x00%s\x00%s", f.Engine, f.State, f.File, f.Line, f.PerHost, f.Key, f.Message)
}

func (f *Failure) absorb(other Failure) {
	f.Targets = append(f.Targets, other.Targets...)
	f.Causes = unite(f.Causes, other.Causes)
}
