// Package group puts a redacted report into the shape that people read: each
// edit and failure once with all its targets, the worst first, and long lines short.
//
// It comes after redaction, so that hosts with different passwords share an
// entry, and so that no secret is cut in two before it can be found.
package group

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
)

// Report groups, orders and shortens a report in place. The order in which things were found makes no difference.
// If ctx ends, it drops entries, and the report must not be used.
func Report(ctx context.Context, r *report.Report) {
	r.Edits = finishEdits(ctx, join(ctx, r.Edits, edits))
	r.Failures = finishFailures(join(ctx, r.Failures, failures))
	explainEffects(r.Effects, r.Edits)
	r.Effects = finishEffects(join(ctx, r.Effects, effects))
	for i, message := range r.Errors {
		r.Errors[i] = shortenMessage(message)
	}
	for i, reason := range r.Verdict.Reasons {
		r.Verdict.Reasons[i] = shortenMessage(reason)
	}
}

// A kind says how to group edits, failures or effects.
type kind[T any] struct {
	// identity is equal for those that are one entry.
	identity func(T) string
	absorb   func(*T, T)
	targets  func(*T) *[]string
	// settle puts the causes in order, once the targets are.
	settle func(*T)
	// generalised returns the copy for one target, with marks in place of its name.
	generalised func(entry T, target string) T
}

var (
	edits = kind[report.Edit]{editIdentity, absorbEdit,
		func(e *report.Edit) *[]string { return &e.Targets },
		func(e *report.Edit) { e.Causes, e.Reach = e.Blame().Settled() }, generaliseEdit}

	failures = kind[report.Failure]{failureIdentity, absorbFailure,
		func(f *report.Failure) *[]string { return &f.Targets },
		func(f *report.Failure) { f.Causes, f.Reach = f.Blame().Settled() }, generaliseFailure}
)

func join[T any](ctx context.Context, entries []T, k kind[T]) []T {
	groups := map[string]*T{}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return nil
		}
		k.gather(groups, k.identity(entry), entry)
	}
	return joinByHostName(ctx, k.inOrder(groups), k)
}

func (k kind[T]) gather(groups map[string]*T, identity string, one T) {
	if group := groups[identity]; group != nil {
		k.absorb(group, one)
	} else {
		groups[identity] = &one
	}
}

// editIdentity is equal for edits in which the same lines go and come.
// Unchanged lines count only where they say where something is inserted.
func editIdentity(e report.Edit) string {
	var id strings.Builder
	write := func(texts ...string) {
		for _, text := range texts {
			id.WriteString(text)
			id.WriteByte(0)
		}
	}
	write(e.Engine, string(e.Attribution), string(e.Action), e.Cosmetic,
		flag(e.PassThrough), flag(e.Destroys), flag(e.PerHost))
	if len(e.Resources) == 0 {
		write(e.Address)
	}
	if e.Neighbour != "" {
		write(strconv.Quote(e.Neighbour))
	}
	write(e.Hints...)
	for _, field := range e.Fields {
		write("\x01", field.Path, flag(field.Forces))
		for _, line := range withoutContext(field.Diff) {
			write(line.String())
		}
	}
	return id.String()
}

func flag(set bool) string {
	if set {
		return "y"
	}
	return ""
}

func absorbEdit(e *report.Edit, other report.Edit) {
	e.Targets, e.Causes, e.Reach = e.Blame().Join(other.Blame())
	e.Resources = append(e.Resources, other.Resources...)
	e.Leaves = max(e.Leaves, other.Leaves)
	e.Through = report.JoinNames(e.Through, other.Through)
	e.Fields = slices.Clone(e.Fields)
	for i, theirs := range other.Fields {
		if ours := e.Fields[i]; !slices.Equal(ours.Diff, theirs.Diff) || ours.ContextVaries != theirs.ContextVaries {
			e.Fields[i].Diff, e.Fields[i].ContextVaries = commonContext(ours.Diff, theirs.Diff), true
		}
	}
}

func failureIdentity(f report.Failure) string {
	return fmt.Sprintf("%s\x00%s\x00%s\x00%d\x00%t\x00%s\x00%s",
		f.Engine, f.State, f.File, f.Line, f.PerHost, f.Key, f.Message)
}

func absorbFailure(f *report.Failure, other report.Failure) {
	f.Targets, f.Causes, f.Reach = f.Blame().Join(other.Blame())
	f.Through = report.JoinNames(f.Through, other.Through)
}

// inOrder returns the groups by identity, each with its targets in order.
func (k kind[T]) inOrder(groups map[string]*T) []T {
	var all []T
	for _, identity := range slices.Sorted(maps.Keys(groups)) {
		targets := k.targets(groups[identity])
		slices.Sort(*targets)
		*targets = slices.Compact(*targets)
		k.settle(groups[identity])
		all = append(all, *groups[identity])
	}
	return all
}
