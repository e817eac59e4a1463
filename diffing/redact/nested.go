package redact

import (
	"slices"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// nestedFields describes a delta with blocks, and JSON inside strings, compared by key.
func (p *printer) nestedFields(d compare.Delta) (fields []report.Field) {
	d.Before, d.After = p.openJSON(d.Before, d.After, d.Scope)
	for _, inner := range compare.Split(p.Rules, d) {
		if old := compare.DecodeJSON(inner.Before); old != nil && value.Equal(old, compare.DecodeJSON(inner.After)) {
			fields = append(fields, report.Field{Path: inner.Path, Diff: remark("the same JSON, in another layout")})
			continue
		}
		inner.Before, inner.After = p.markShortSecrets(inner.Before), p.markShortSecrets(inner.After)
		fields = append(fields, p.fields(inner)...)
	}
	markForcing(fields, d)
	return fields
}

// markForcing singles out the fields that a forcing path leads to, or else marks them all.
func markForcing(fields []report.Field, d compare.Delta) {
	if len(d.Forcing) == 0 {
		return
	}
	narrowed := false
	for i, field := range fields {
		fields[i].Forces = slices.ContainsFunc(d.Forcing, func(path []string) bool {
			return len(path) <= len(d.Keys) || strings.HasSuffix(field.Path, "."+path[len(path)-1])
		})
		narrowed = narrowed || fields[i].Forces
	}
	for i := range fields {
		fields[i].Forces = fields[i].Forces || !narrowed
	}
}

// openJSON replaces strings of JSON with what they encode, where both sides have one or one side has nothing.
// Strings that encode the same are left alone, so that they still differ.
func (p *printer) openJSON(before, after *value.Value, scope secrets.Scope) (*value.Value, *value.Value) {
	if value.Equal(before, after) {
		return before, after
	}
	if before.Is(value.String) || after.Is(value.String) {
		old, oldOK := p.decodeShown(before, scope)
		current, currentOK := p.decodeShown(after, scope)
		if oldOK && currentOK && !value.Equal(old, current) {
			return old, current
		}
		return before, after
	}
	shape := before
	if shape == nil {
		shape = after
	}
	paired := before == nil || after == nil ||
		before.Kind == after.Kind && len(before.Items) == len(after.Items) && value.SameKeys(before, after)
	if !paired || shape.Kind != value.Map && shape.Kind != value.List {
		return before, after
	}
	sides := [2]*value.Value{withOwnItems(before), withOwnItems(after)}
	for i := range shape.Items {
		inner := scope
		if shape.Kind == value.Map {
			inner = p.Enter(scope, shape, shape.Keys[i])
		}
		old, current := p.openJSON(itemAt(before, i), itemAt(after, i), inner)
		for side, item := range [2]*value.Value{old, current} {
			if item != nil {
				sides[side].Items[i] = item
			}
		}
	}
	return sides[0], sides[1]
}

func itemAt(v *value.Value, i int) *value.Value {
	if v == nil {
		return nil
	}
	return v.Items[i]
}

func withOwnItems(v *value.Value) *value.Value {
	if v == nil {
		return nil
	}
	clone := *v
	clone.Items = slices.Clone(v.Items)
	return &clone
}

// decodeShown decodes a string after its secrets are masked, since a secret
// that is itself JSON could not be found once it was taken apart.
func (p *printer) decodeShown(v *value.Value, scope secrets.Scope) (*value.Value, bool) {
	if v == nil || v.Is(value.Null) || v.Is(value.Unknown) {
		return v, true
	}
	if compare.DecodeJSON(v) == nil {
		return nil, false
	}
	decoded := compare.DecodeJSON(p.Mask(v, scope))
	return decoded, decoded != nil
}
