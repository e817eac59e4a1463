package redact

import (
	"fmt"
	"strconv"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// pairingReach bounds the search for the new form of an edited element.
const pairingReach = 20

// listFields aligns two lists, so that one inserted element is one edit. An
// element that was edited in place gets fields of its own.
func (p *printer) listFields(d compare.Delta) []report.Field {
	l := listDiff{printer: p, Delta: d, maskOld: p.MaskItems(d.Before, d.Scope), maskNew: p.MaskItems(d.After, d.Scope)}
	old, current := d.Before.Items, d.After.Items
	for _, h := range align.Hunks(compare.Identities(old), compare.Identities(current)) {
		i, j := h.Start, h.ReplStart
		sameCount := h.End-h.Start == h.ReplEnd-h.ReplStart
		for candidate := i; candidate < h.End; candidate++ {
			for partner := j; partner < min(h.ReplEnd, j+pairingReach); partner++ {
				samePlace := sameCount && candidate-h.Start == partner-h.ReplStart
				if editedInPlace(old[candidate], current[partner], samePlace) {
					l.replace(i, candidate, j, partner)
					l.descend(candidate, current[partner])
					i, j = candidate+1, partner+1
					break
				}
			}
		}
		l.replace(i, h.End, j, h.ReplEnd)
	}
	if len(l.diff) == 0 {
		return l.inner
	}
	l.context(l.shown, min(l.shown+1, len(old)))
	return append([]report.Field{newField(d.Path, l.diff)}, l.inner...)
}

// editedInPlace guesses whether two elements are one thing. Either answer gives a true diff.
func editedInPlace(before, after *value.Value, samePlace bool) bool {
	if !compare.HasKeys(before) || !compare.HasKeys(after) {
		return samePlace && (before.Is(value.List) && after.Is(value.List) || isText(before) && isText(after) ||
			before.Is(value.Sensitive) != after.Is(value.Sensitive))
	}
	if before.Get("name") != nil && !samePlace {
		return value.Equal(before.Get("name"), after.Get("name"))
	}
	keys, equal := 0, 0
	for _, pair := range value.Zip(before, after) {
		if keys++; value.Equal(pair.Before, pair.After) {
			equal++
		}
	}
	return equal*2 > keys || samePlace
}

type listDiff struct {
	*printer
	compare.Delta
	// maskOld and maskNew return an element of either side, masked.
	maskOld, maskNew func(i int) *value.Value

	diff  []report.Line
	shown int // old elements dealt with
	inner []report.Field
	names map[string]int
}

// replace shows that a range of the old elements gives way to a range of the new ones.
func (l *listDiff) replace(from, to, newFrom, newTo int) {
	if from == to && newFrom == newTo {
		return
	}
	if len(l.diff) > 0 && l.shown < from {
		l.context(l.shown, l.shown+1)
		l.shown++
	}
	if l.shown < from-1 {
		l.diff = append(l.diff, report.Line{Op: report.Gap})
	}
	l.context(max(l.shown, from-1), from)
	l.write(report.Minus, l.maskOld, from, to)
	l.write(report.Plus, l.maskNew, newFrom, newTo)
	l.shown = to
}

func (l *listDiff) write(op report.Op, masked func(int) *value.Value, from, to int) {
	for i := from; i < to; i++ {
		l.diff = append(l.diff, marked(op, display(value.NewList(masked(i))))...)
	}
}

// context shows neighbours by their first line.
func (l *listDiff) context(from, to int) {
	for i := from; i < to; i++ {
		item := l.maskOld(i)
		lines := display(value.NewList(item))
		text := lines[0]
		if name := item.Get("name"); name != nil && len(item.Keys) > 1 {
			text = "- name: " + display(name)[0] + " …"
		} else if len(lines) > 1 {
			text += " …"
		}
		l.diff = append(l.diff, report.Line{Op: report.Context, Text: text})
	}
}

func (l *listDiff) descend(index int, after *value.Value) {
	before := l.Before.Items[index]
	label := strconv.Itoa(index)
	name := before.Get("name")
	isShown := name.Is(value.String) && value.Equal(name, l.Mask(name, l.Enter(l.Scope, before, "name")))
	if isShown && value.Equal(name, after.Get("name")) && l.isUnique(name.Text) {
		label = "name=" + compare.JoinKeys([]string{name.Text}, "]")
	}
	for _, d := range compare.Deltas(l.Rules, before, after, l.Scope) {
		path := fmt.Sprintf("%s[%s]", l.Path, label)
		if len(d.Keys) > 0 {
			path += "." + compare.JoinKeys(d.Keys, ".")
		}
		d.Path = path
		l.inner = append(l.inner, l.fields(d)...)
	}
}

func (l *listDiff) isUnique(name string) bool {
	if l.names == nil {
		l.names = map[string]int{}
		for _, item := range l.Before.Items {
			l.names[item.Get("name").Str()]++
		}
	}
	return l.names[name] == 1
}
