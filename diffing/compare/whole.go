package compare

import (
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// Removed counts a host that only the base has.
func (c *Comparison) Removed() {
	c.Target.Total = size(c.Before)
	c.count(report.Delete, c.Target.Total)
}

// Gained counts a host that is added or fixed. All that it gets is the change's
// doing, but too much to list, so only what the gate protects becomes a difference.
func (c *Comparison) Gained() error {
	c.Target.Total = size(c.After)
	if c.Target.State == report.Added {
		c.count(report.Create, c.Target.Total)
	}
	if len(c.Protected) == 0 {
		return nil
	}
	pairs, err := c.differingItems(nil, c.After.Items)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		for _, d := range pair.differences(report.Caused, c.protectedDeltas(pair, pair.deltas)) {
			d.Hints = []string{"It comes with a host that is added or fixed, and is listed because it is protected."}
			c.Add(d)
		}
	}
	return nil
}

// protectedDeltas narrows what an item gains to the resource, or the outermost keys, that a rule names.
func (c *Comparison) protectedDeltas(pair *itemPair, deltas []Delta) (found []Delta) {
	if pair.Role != engine.Keys {
		if c.Protected.Match(pair.Address) {
			return deltas
		}
		return nil
	}
	for _, d := range deltas {
		keys := pair.keyPath(d)
		if named := !spellings(keys, func(name string) bool { return !c.Protected.Match(name) }); named ||
			c.Protected.Match(keys[0]) {
			found = append(found, d)
			continue
		}
		var inner []Delta
		for key, v := range d.After.Plain().Entries() {
			if d.After.Is(value.Sensitive) {
				v = value.NewSensitive(v)
			}
			scope := c.Secrets.Enter(d.Scope, d.After.Plain(), key)
			inner = append(inner, Delta{Keys: append(slices.Clip(d.Keys), key), After: v, Scope: scope})
		}
		found = append(found, c.protectedDeltas(pair, inner)...)
	}
	return found
}
