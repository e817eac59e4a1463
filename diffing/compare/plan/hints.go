package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// cosmeticReason says why the difference between two values probably has no effect.
func cosmeticReason(before, after *value.Value) string {
	switch {
	case isBlank(before) && isBlank(after):
		return "it is empty either way"
	case before == nil || after == nil || before.Kind != after.Kind || len(before.Items) != len(after.Items):
		return ""
	case before.Kind == value.String:
		old, current := compare.DecodeJSON(before), compare.DecodeJSON(after)
		switch {
		case old != nil && value.Equal(old, current):
			return "only the layout differs"
		case strings.EqualFold(before.Text, after.Text):
			return "only the letter case differs"
		case old != nil && current != nil:
			return cosmeticReason(old, current)
		}
		return ""
	case before.Kind == value.List && !hasUnknown(after) && compare.IsShuffle(before, after):
		return "the same elements are in another order"
	case before.Kind != value.List && before.Kind != value.Map || !value.SameKeys(before, after):
		return ""
	}
	reason := ""
	for i, item := range before.Items {
		if !value.Equal(item, after.Items[i]) {
			if reason = cosmeticReason(item, after.Items[i]); reason == "" {
				break
			}
		}
	}
	return reason
}

func hasUnknown(v *value.Value) bool {
	return v.Is(value.Unknown) || slices.ContainsFunc(v.Items, hasUnknown)
}

const shiftHint = "This looks like a `count` index shift: an element was %s the middle of a list, " +
	"so the later instances take each other's values. `for_each` or `moved` blocks would leave them alone."

// noticeShifts finds blocks whose count changes while values slide from one instance to another.
func (p *comparison) noticeShifts(items []*engine.Item) {
	growth := map[string]int{}
	for _, item := range items {
		if action := item.Planned.Action; action == report.Create || action == report.Delete {
			if block, _, counted := cutIndex(item.Address); counted && action == report.Create {
				growth[block]++
			} else if counted {
				growth[block]--
			}
		}
	}
	if len(growth) == 0 {
		return
	}
	blocks := map[string]map[int]*engine.Item{}
	for _, item := range items {
		if block, index, counted := cutIndex(item.Address); counted && growth[block] != 0 && acts(item) {
			if blocks[block] == nil {
				blocks[block] = map[int]*engine.Item{}
			}
			blocks[block][index] = item
		}
	}
	for block, instances := range blocks {
		p.noticeShift(instances, growth[block])
	}
}

func (p *comparison) noticeShift(instances map[int]*engine.Item, growth int) {
	hint, first := fmt.Sprintf(shiftHint, "taken from"), -1
	if growth > 0 {
		hint = fmt.Sprintf(shiftHint, "put in")
	}
	for index, item := range instances {
		later := instances[index+max(growth, -growth)]
		if later == nil || item.Value == nil || item.Planned.Prior == nil || first >= 0 && first < index {
			continue
		}
		for _, d := range compare.Deltas(p.Secrets, item.Planned.Prior, item.Value, secrets.Scope{}) {
			from, to := later.Planned.Prior.Get(d.Keys...), d.After
			if growth > 0 {
				from, to = d.Before, later.Value.Get(d.Keys...)
			}
			if !isBlank(from) && value.Equal(from, to) {
				first = index
			}
		}
	}
	for index, item := range instances {
		if first >= 0 && index >= first {
			p.hints[item] = append(p.hints[item], hint)
		}
	}
}

// cutIndex takes the last count index out of an address, be it the resource's or a module's.
func cutIndex(address string) (block string, index int, counted bool) {
	for end := len(address); ; {
		start := strings.LastIndexByte(address[:end], '[')
		if start < 0 {
			return "", 0, false
		}
		digits, rest, _ := strings.Cut(address[start+1:], "]")
		if index, err := strconv.Atoi(digits); err == nil {
			return address[:start] + "[]" + rest, index, true
		}
		end = start
	}
}

// renameReach bounds the search for a deleted object's new name. A renamed module keeps its order, so its
// matches come early.
const renameReach = 200

// noticeRenames finds deleted objects that a created one would copy.
func (p *comparison) noticeRenames(items []*engine.Item) {
	created := map[string][]*engine.Item{}
	for _, item := range items {
		if item.Planned.Action == report.Create {
			created[item.Planned.Type] = append(created[item.Planned.Type], item)
		}
	}
	for _, old := range items {
		if old.Planned.Action != report.Delete {
			continue
		}
		candidates := created[old.Planned.Type]
		i := slices.IndexFunc(candidates[:min(len(candidates), renameReach)], func(candidate *engine.Item) bool {
			same, fits := agreement(old.Planned.Prior, candidate.Value)
			return fits && same > 0
		})
		if i < 0 {
			continue
		}
		renamed := candidates[i]
		copy(candidates[1:], candidates[:i])
		created[old.Planned.Type] = candidates[1:]
		p.hints[old] = append(p.hints[old],
			fmt.Sprintf("This looks like a rename to `%s`. A `moved` block would keep the object.", renamed.Address))
		p.hints[renamed] = append(p.hints[renamed],
			fmt.Sprintf("This looks like a rename of `%s`, with no `moved` block.", old.Address))
	}
}

// agreement counts the values that a planned object sets and an existing one has too, if it has them all.
func agreement(existing, planned *value.Value) (same int, fits bool) {
	existing, planned = existing.Plain(), planned.Plain()
	switch {
	case isBlank(planned) || planned.Is(value.Unknown):
		return 0, true
	case existing == nil || existing.Kind != planned.Kind ||
		planned.Is(value.List) && len(existing.Items) != len(planned.Items):
		return 0, false
	case len(planned.Items) == 0:
		return 1, existing.Text == planned.Text
	}
	for i, item := range planned.Items {
		var counterpart *value.Value
		if planned.Is(value.Map) {
			counterpart = existing.Get(planned.Keys[i])
		} else {
			counterpart = existing.Items[i]
		}
		n, fits := agreement(counterpart, item)
		if !fits {
			return 0, false
		}
		same += n
	}
	return same, true
}
