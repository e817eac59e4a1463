package compare

import (
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// A Neighbour is another host at the head.
type Neighbour struct {
	Name     string
	Snapshot *engine.Snapshot
}

// Distinguish records how an added host differs from the most similar of
// neighbours. Of two that are as similar, the first counts.
func (c *Comparison) Distinguish(neighbours []Neighbour) error {
	var nearest *Neighbour
	var fewest []*Difference
	least := 0
	for i, neighbour := range neighbours {
		pairs, err := c.differingItems(c.renamed(neighbour), c.After.Items)
		if err != nil {
			return err
		}
		var found []*Difference
		distance := 0
		for _, pair := range pairs {
			for _, d := range pair.differences(report.Distinct, pair.deltas) {
				found, distance = append(found, d), distance+d.size()
			}
		}
		if nearest == nil || distance < least {
			nearest, fewest, least = &neighbours[i], found, distance
		}
	}
	if nearest != nil {
		c.Target.Neighbour = nearest.Name
	}
	for _, d := range fewest {
		d.Neighbour = nearest.Name
		c.Add(d)
	}
	return nil
}

func (d *Difference) size() int {
	if d.Keys == nil {
		return 1
	}
	return max(d.Deltas[0].Before.Leaves(), d.Deltas[0].After.Leaves())
}

// renamed returns a neighbour's items, with the target's own name wherever that makes them the target's.
func (c *Comparison) renamed(neighbour Neighbour) []engine.Item {
	short, _, _ := strings.Cut(c.Target.Name, ".")
	marks := strings.NewReplacer(report.HostMark, c.Target.Name, report.ShortHostMark, short)
	rename := func(text string) string { return marks.Replace(Generalise(text, neighbour.Name)) }
	own := make(map[string]*value.Value, len(c.After.Items))
	for _, item := range c.After.Items {
		own[item.Address] = item.Value
	}
	items := slices.Clone(neighbour.Snapshot.Items)
	for i, item := range items {
		if _, shared := own[item.Address]; !shared && own[rename(item.Address)] != nil {
			items[i].Address = rename(item.Address)
		}
		items[i].Value = renameWhereEqual(item.Value, own[items[i].Address], rename)
	}
	return items
}

// renameWhereEqual leaves text alone that would differ anyway: a renamed secret could no longer be recognised.
func renameWhereEqual(theirs, own *value.Value, rename func(string) string) *value.Value {
	switch {
	case theirs == own || theirs == nil || !own.Is(theirs.Kind):
		return theirs
	case theirs.Kind == value.String:
		return renameLines(theirs, own, rename)
	case theirs.Kind == value.Map:
		entries := make(map[string]*value.Value, len(theirs.Keys))
		for key, item := range theirs.Entries() {
			if own.Get(key) == nil && own.Get(rename(key)) != nil && theirs.Get(rename(key)) == nil {
				key = rename(key)
			}
			entries[key] = renameWhereEqual(item, own.Get(key), rename)
		}
		return value.NewMap(entries)
	case len(theirs.Items) != len(own.Items):
		return theirs
	}
	i := -1
	return value.MapItems(theirs, func(item *value.Value) *value.Value {
		i++
		return renameWhereEqual(item, own.Items[i], rename)
	})
}

func renameLines(theirs, own *value.Value, rename func(string) string) *value.Value {
	if theirs.Text == own.Text {
		return own
	}
	has := map[string]bool{}
	for line := range strings.Lines(own.Text) {
		has[line] = true
	}
	lines := align.Lines(theirs.Text)
	for i, line := range lines {
		if !has[line] && has[rename(line)] {
			lines[i] = rename(line)
		}
	}
	return value.NewString(strings.Join(lines, ""))
}

// Generalise puts marks in place of a host's name and its first label.
func Generalise(text, host string) string {
	parts := align.SplitAtWord(text, host)
	if short, _, dotted := strings.Cut(host, "."); dotted {
		for i, part := range parts {
			parts[i] = strings.Join(align.SplitAtWord(part, short), report.ShortHostMark)
		}
	}
	return strings.Join(parts, report.HostMark)
}
