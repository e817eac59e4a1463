package diffing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// An itemDelta is an item that differs.
type itemDelta struct {
	Item     // as on the head, if it is there
	before   *value.Value
	deltas   []delta
	unstable []delta
}

// compareItems compares two snapshots that both rendered.
func (c *comparison) compareItems(ctx context.Context, engine Engine) error {
	differing := c.differingItems()
	baseTotal := c.target.Total
	if c.session.job.KeepItems {
		c.target.Items = &Items{BaseTotal: baseTotal}
	}
	c.dropIgnored(differing)
	if engine.Traits().Rechecks {
		if err := c.setAsideUnstable(ctx, engine, differing); err != nil {
			return err
		}
	}
	var uncounted []string
	for _, item := range differing {
		switch item.Role {
		case Uncounted:
			uncounted = append(uncounted, item.Address)
		case Keys:
			c.recordKeys(item)
		default:
			c.recordResource(item)
		}
	}
	if c.target.Changed == 0 {
		for _, address := range uncounted {
			c.note(fmt.Sprintf("Only the `%s` list differs, which changes no value.", address))
		}
	}
	return nil
}

// differingItems also sets the target's total to the size of the base.
func (c *comparison) differingItems() []*itemDelta {
	old := make(map[string]*Item, len(c.before.Items))
	for i := range c.before.Items {
		old[c.before.Items[i].Address] = &c.before.Items[i]
		c.target.Total += c.before.Items[i].size()
	}
	var differing []*itemDelta
	add := func(item Item, before *value.Value) {
		after := item.Value
		if item.Role == Keys {
			before, after = cmp.Or(before, emptyMap), cmp.Or(after, emptyMap)
		}
		if deltas := c.deltas(before, after, secrets.Scope{}); len(deltas) > 0 {
			differing = append(differing, &itemDelta{Item: item, before: before, deltas: deltas})
		}
	}
	for _, item := range c.after.Items {
		var before *value.Value
		if found := old[item.Address]; found != nil {
			before = cmp.Or(found.Value, emptyMap)
			delete(old, item.Address)
		}
		item.Value = cmp.Or(item.Value, emptyMap)
		add(item, before)
	}
	for _, item := range old {
		add(Item{Address: item.Address, Role: item.Role}, cmp.Or(item.Value, emptyMap))
	}
	slices.SortFunc(differing, func(a, b *itemDelta) int { return strings.Compare(a.Address, b.Address) })
	return differing
}

var emptyMap = value.NewMap(nil)

// locate names a delta as the report does: a pillar key, or a resource and its parameter.
func (item *itemDelta) locate(d delta) (address, parameter string) {
	switch {
	case item.Role != Keys:
		return item.Address, joinKeys(d.keys, ".")
	case item.Address == "parameters" && len(d.keys) > 0 && d.keys[0] != "exports":
		return joinKeys(d.keys, ":"), ""
	}
	return joinKeys(append([]string{item.Address}, d.keys...), ":"), ""
}

// joinKeys quotes the keys that would otherwise read as several.
func joinKeys(keys []string, separator string) string {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = key
		if escaped := strconv.Quote(key); key == "" || strings.Contains(key, separator) || len(escaped) != len(key)+2 || strings.TrimSpace(key) != key {
			quoted[i] = escaped
		}
	}
	return strings.Join(quoted, separator)
}

func (c *comparison) recordKeys(item *itemDelta) {
	for _, d := range item.unstable {
		address, _ := item.locate(d)
		c.addEdit(Edit{Action: Update, Attribution: Unstable, Address: address, Fields: c.fields("", d)})
	}
	for _, d := range item.deltas {
		if d.action() == Update && !hasKeys(d.before) && !hasKeys(d.after) {
			c.count(Update, 1)
		} else {
			c.count(Delete, d.before.Leaves())
			c.count(Create, d.after.Leaves())
			c.target.Total += d.after.Leaves()
		}
		address, _ := item.locate(d)
		c.addEdit(Edit{Action: d.action(), Attribution: Caused, Address: address, Fields: c.fields("", d), Causes: c.causes(item.Address, d.keys)})
	}
}

func (c *comparison) recordResource(item *itemDelta) {
	if len(item.unstable) > 0 {
		c.addEdit(Edit{Action: Update, Attribution: Unstable, Address: item.Address, PassThrough: item.Role == PassThrough, Fields: c.resourceFields(item.unstable)})
	}
	if len(item.deltas) == 0 {
		return
	}
	edit := Edit{Action: delta{before: item.before, after: item.Value}.action(), Attribution: Caused, Address: item.Address, PassThrough: item.Role == PassThrough}
	edit.Fields = c.resourceFields(item.deltas)
	for _, d := range item.deltas {
		edit.Causes = append(edit.Causes, c.causes(item.Address, d.keys)...)
	}
	if edit.Action == Create {
		c.target.Total++
	}
	c.count(edit.Action, 1)
	c.addEdit(edit)
	if c.target.Items != nil {
		before, after := c.publishPair(item.before, item.Value)
		c.target.Items.Differing = append(c.target.Items.Differing, ItemPair{c.secrets().Text(item.Address), before, after})
	}
}

func (c *comparison) resourceFields(deltas []delta) []Field {
	var fields []Field
	for _, d := range deltas {
		if len(d.keys) == 0 && d.action() != Update && value.Equal(cmp.Or(d.before, d.after), emptyMap) {
			continue // a resource with no parameters
		}
		fields = append(fields, c.fields(joinKeys(d.keys, "."), d)...)
	}
	return fields
}
