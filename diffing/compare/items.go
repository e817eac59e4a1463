package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// An itemPair is an item that differs.
type itemPair struct {
	engine.Item // as on the head, if it is there
	before      *value.Value
	deltas      []Delta
	unstable    []Delta
	// passed holds the paths of the keys that only pass their edit on.
	passed map[string]bool
}

var emptyMap = value.NewMap(nil)

// Items compares two snapshots that both rendered. again is nil unless one tree may give different values twice.
func (c *Comparison) Items(ctx context.Context, again *Resampler) error {
	c.Target.Total = size(c.Before)
	if c.KeepItems {
		c.Target.Items = &report.Items{BaseTotal: c.Target.Total}
	}
	pairs, err := c.differingItems(c.Before.Items, c.After.Items)
	if err != nil {
		return err
	}
	c.dropIgnored(pairs)
	if again != nil {
		if err := c.setAsideUnstable(again, pairs); err != nil {
			return err
		}
	}
	markPassedKeys(pairs)
	var uncounted []string
	for _, pair := range pairs {
		for _, d := range pair.differences(report.Unstable, pair.unstable) {
			d.Action = report.Update
			c.Add(d)
		}
		if pair.Role == engine.Uncounted {
			uncounted = append(uncounted, pair.Address)
		} else {
			c.record(ctx, pair)
		}
	}
	if c.Target.Changed == 0 {
		for _, address := range uncounted {
			c.Note(fmt.Sprintf("Only the `%s` list differs, which changes no value.", address))
		}
	}
	return context.Cause(ctx)
}

func size(snapshot *engine.Snapshot) (total int) {
	for _, item := range snapshot.Items {
		total += item.Size()
	}
	return total
}

// ScopeOf returns what the address of an item says of its secrecy.
func ScopeOf(rules *secrets.Rules, item *engine.Item) secrets.Scope {
	if item.Planned != nil && item.Planned.Subject == engine.Output {
		return rules.Named(item.Address[strings.IndexByte(item.Address, '.')+1:])
	}
	return rules.Titled(item.Address)
}

func (c *Comparison) differingItems(before, after []engine.Item) ([]*itemPair, error) {
	old := make(map[string]*engine.Item, len(before))
	for i := range before {
		old[before[i].Address] = &before[i]
	}
	var pairs []*itemPair
	room := c.Room
	add := func(item engine.Item, before *value.Value) {
		after := item.Value
		if item.Role == engine.Keys {
			before, after = cmp.Or(before, emptyMap), cmp.Or(after, emptyMap)
		}
		deltas := deltasWithin(&room, c.Secrets, before, after, ScopeOf(c.Secrets, &item))
		if item.OwnMarks {
			deltas = slices.DeleteFunc(deltas, func(d Delta) bool { return value.EqualUnmarked(d.Before, d.After) })
		}
		if len(deltas) > 0 {
			pairs = append(pairs, &itemPair{Item: item, before: before, deltas: deltas})
		}
	}
	for _, item := range after {
		var before *value.Value
		if found := old[item.Address]; found != nil {
			before = cmp.Or(found.Value, emptyMap)
			delete(old, item.Address)
		}
		item.Value = cmp.Or(item.Value, emptyMap)
		add(item, before)
	}
	for _, item := range old {
		add(engine.Item{Address: item.Address, Role: item.Role}, cmp.Or(item.Value, emptyMap))
	}
	if room < 0 {
		return nil, c.TooLarge()
	}
	slices.SortFunc(pairs, func(a, b *itemPair) int { return strings.Compare(a.Address, b.Address) })
	return pairs, nil
}

// keyPath returns the keys by which the report names a delta of an item of Keys.
func (pair *itemPair) keyPath(d Delta) []string {
	if pair.Address == "parameters" && len(d.Keys) > 0 && d.Keys[0] != "exports" {
		return d.Keys
	}
	return append([]string{pair.Address}, d.Keys...)
}

func (pair *itemPair) action() report.Action {
	return Delta{Before: pair.before, After: pair.Value}.Action()
}

// differences makes one of each key's delta, or one of all the deltas of a resource.
func (pair *itemPair) differences(attribution report.Attribution, deltas []Delta) []*Difference {
	if len(deltas) == 0 || pair.Role == engine.Uncounted {
		return nil
	}
	if pair.Role != engine.Keys {
		bare := pair.action() != report.Update && value.Equal(cmp.Or(pair.before, pair.Value), emptyMap)
		if bare { // a resource with no parameters
			deltas = nil
		}
		return []*Difference{{Action: pair.action(), Attribution: attribution, Address: pair.Address,
			PassThrough: pair.Role == engine.PassThrough, Deltas: deltas}}
	}
	all := make([]*Difference, len(deltas))
	for i, d := range deltas {
		keys, passed := pair.keyPath(d), pair.passed[d.Path] && attribution == report.Caused
		d.Path = ""
		all[i] = &Difference{Action: d.Action(), Attribution: attribution, PassThrough: passed,
			Address: JoinKeys(keys, ":"), Keys: keys, Deltas: []Delta{d}}
	}
	return all
}

// record counts and keeps what the change does to an item.
func (c *Comparison) record(ctx context.Context, pair *itemPair) {
	for _, d := range pair.differences(report.Caused, pair.deltas) {
		if ctx.Err() != nil {
			return
		}
		if len(d.Deltas) == 0 {
			d.Causes = c.Causes(pair.Address, nil)
		}
		for _, delta := range d.Deltas {
			d.Causes = report.JoinCauses(d.Causes, c.Causes(pair.Address, delta.Keys))
		}
		c.Add(d)
		if pair.Role == engine.Keys {
			c.countKeys(d.Deltas[0])
			continue
		}
		if c.count(d.Action, 1); d.Action == report.Create {
			c.Target.Total++
		}
		if items := c.Target.Items; items != nil {
			items.Differing = append(items.Differing,
				report.ItemPair{Address: pair.Address, Before: pair.before, After: pair.Value})
		}
	}
}

func (c *Comparison) countKeys(d Delta) {
	if d.isOneLeaf() {
		c.count(report.Update, 1)
		return
	}
	c.count(report.Delete, d.Before.Leaves())
	c.count(report.Create, d.After.Leaves())
	c.Target.Total += d.After.Leaves()
}
