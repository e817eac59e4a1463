package redact

import (
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// pair redacts both sides of an item, keeping a changed secret different.
func (p *printer) pair(address string, before, after *value.Value) (*value.Value, *value.Value) {
	before, after = shareMarks(before, after)
	before, after = p.Mask(before, p.Titled(address)), p.Mask(after, p.Titled(address))
	old := map[string]bool{}
	shown := secrets.Rewrite(before, func(text string) string {
		for _, standIn := range secrets.StandIns(text) {
			old[standIn] = true
		}
		return secrets.Show(text, nil)
	})
	return shown, secrets.Rewrite(after, func(text string) string {
		return secrets.Show(text, func(standIn string) bool { return before != nil && !old[standIn] })
	})
}

// shareMarks marks as sensitive on both sides what either side marks.
func shareMarks(before, after *value.Value) (*value.Value, *value.Value) {
	if before.Is(value.Sensitive) || after.Is(value.Sensitive) {
		return markUnlessBlank(before), markUnlessBlank(after)
	}
	if !before.Is(value.Map) || !after.Is(value.Map) {
		return before, after
	}
	old, current := map[string]*value.Value{}, map[string]*value.Value{}
	for key, pair := range value.Zip(before, after) {
		if pair.Before, pair.After = shareMarks(pair.Before, pair.After); pair.Before != nil {
			old[key] = pair.Before
		}
		if pair.After != nil {
			current[key] = pair.After
		}
	}
	return value.NewMap(old), value.NewMap(current)
}

func markUnlessBlank(v *value.Value) *value.Value {
	if v.Is(value.Null) || v.Is(value.Unknown) {
		return v
	}
	return value.NewSensitive(v)
}
