package diffing

import (
	"fmt"
	"slices"
	"strconv"

	"fleetdiff/internal/align"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// pairingReach bounds the search for the new form of an edited element.
const pairingReach = 20

// listFields aligns two lists, so that one inserted element is one edit. An
// element that was edited in place gets fields of its own.
func (c *comparison) listFields(path string, d delta) []Field {
	l := listDiff{comparison: c, path: path, delta: d}
	old, current := d.before.Items, d.after.Items
	for _, h := range align.Hunks(identities(old), identities(current)) {
		i, j := h.Start, h.ReplStart
		sameCount := h.End-h.Start == h.ReplEnd-h.ReplStart
		for candidate := i; candidate < h.End; candidate++ {
			for partner := j; partner < min(h.ReplEnd, j+pairingReach); partner++ {
				if editedInPlace(old[candidate], current[partner], sameCount && candidate-h.Start == partner-h.ReplStart) {
					l.replace(i, candidate, current[j:partner])
					l.descend(candidate, current[partner])
					i, j = candidate+1, partner+1
					break
				}
			}
		}
		l.replace(i, h.End, current[j:h.ReplEnd])
	}
	if len(l.diff) == 0 {
		return l.inner
	}
	l.context(l.shown, min(l.shown+1, len(old)))
	return append([]Field{newField(path, l.diff)}, l.inner...)
}

func identities(items []*value.Value) []string {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = string(appendIdentity(nil, item))
	}
	return ids
}

// appendIdentity spells v so that only equal values are spelled alike.
func appendIdentity(out []byte, v *value.Value) []byte {
	out = append(strconv.AppendInt(append(out, byte(v.Kind)), int64(len(v.Text)), 10), ':')
	out = append(out, v.Text...)
	for i, item := range v.Items {
		if v.Kind == value.Map {
			out = strconv.AppendQuote(out, v.Keys[i])
		}
		out = appendIdentity(out, item)
	}
	return append(out, ';')
}

// editedInPlace guesses whether two elements are one thing. Either answer gives a true diff.
func editedInPlace(before, after *value.Value, samePlace bool) bool {
	if !hasKeys(before) || !hasKeys(after) {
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
	*comparison
	delta
	path  string
	diff  []string
	shown int // old elements dealt with
	inner []Field
	names map[string]int
}

func (l *listDiff) replace(from, to int, added []*value.Value) {
	if from == to && len(added) == 0 {
		return
	}
	if len(l.diff) > 0 && l.shown < from {
		l.context(l.shown, l.shown+1)
		l.shown++
	}
	if l.shown < from-1 {
		l.diff = append(l.diff, gapMark)
	}
	l.context(max(l.shown, from-1), from)
	l.write('-', l.delta.before.Items[from:to])
	l.write('+', added)
	l.shown = to
}

func (l *listDiff) write(mark byte, items []*value.Value) {
	for _, item := range items {
		l.diff = append(l.diff, marked(mark, display(l.secrets().Mask(value.NewList(item), l.scope)))...)
	}
}

// context shows neighbours by their first line.
func (l *listDiff) context(from, to int) {
	for _, item := range l.delta.before.Items[from:to] {
		if name := item.Get("name"); name != nil && len(item.Keys) > 1 {
			l.diff = append(l.diff, " - name: "+display(l.secrets().Mask(name, secrets.Scope{}))[0]+" …")
		} else if lines := display(l.secrets().Mask(value.NewList(item), l.scope)); len(lines) > 1 {
			l.diff = append(l.diff, " "+lines[0]+" …")
		} else {
			l.diff = append(l.diff, " "+lines[0])
		}
	}
}

func (l *listDiff) descend(index int, after *value.Value) {
	before := l.delta.before.Items[index]
	label := strconv.Itoa(index)
	if name := before.Get("name"); name.Is(value.String) && value.Equal(name, after.Get("name")) && l.isUnique(name.Text) {
		label = "name=" + joinKeys([]string{name.Text}, "]")
	}
	for _, d := range l.deltas(before, after, l.scope) {
		path := fmt.Sprintf("%s[%s]", l.path, label)
		if len(d.keys) > 0 {
			path += "." + joinKeys(d.keys, ".")
		}
		l.inner = append(l.inner, l.fields(path, d)...)
	}
}

func (l *listDiff) isUnique(name string) bool {
	if l.names == nil {
		l.names = map[string]int{}
		for _, item := range l.delta.before.Items {
			l.names[item.Get("name").Str()]++
		}
	}
	return l.names[name] == 1
}

func isShuffle(a, b *value.Value) bool {
	return slices.Equal(slices.Sorted(slices.Values(identities(a.Items))), slices.Sorted(slices.Values(identities(b.Items))))
}
