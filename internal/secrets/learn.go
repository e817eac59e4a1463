package secrets

import (
	"hash/maphash"
	"strings"

	"fleetdiff/internal/value"
)

// Learn remembers the secrets that v shows by marks, keys and structure, so that their copies are hidden.
// Parts that v shares with seen, which may be nil, are skipped.
func (r *Redactor) Learn(v, seen *value.Value, scope Scope) {
	if v == nil || v == seen {
		return
	}
	isCostly := len(v.Items) > 0 || scope.Secrecy > harmless
	if isCostly && v.Leaves() <= maxVisitedLeaves && r.hasVisited(visit{v, scope}) {
		return
	}
	switch v.Kind {
	case value.Sensitive:
		r.learnAll(v)
	case value.List:
		for _, found := range r.secretsInList(v.Items, scope) {
			r.remember(found)
		}
		for _, item := range v.Items {
			r.Learn(item, nil, scope)
		}
	case value.Map:
		r.learnMap(v, seen, scope)
	default:
		if scope.Hides(v) && scope.spreads(v.Text) {
			r.Known.Add(v.Text)
		}
		r.learnText(v)
	}
}

// A visit is a value that Learn has read, with all that decided what it made of it.
type visit struct {
	value *value.Value
	scope Scope
}

// maxVisitedLeaves keeps the memory of visits from holding whole hosts alive.
const maxVisitedLeaves = 200

var visitSeed = maphash.MakeSeed()

// ExpectSharing makes Learn skip values that it has lately read. That pays
// for a redactor that learns from many hosts, which share most of their values.
func (r *Redactor) ExpectSharing() { r.visited = new([1 << 13]visit) }

// hasVisited also notes the visit, in the place of whichever had its slot.
func (r *Redactor) hasVisited(v visit) bool {
	if r.visited == nil {
		return false
	}
	slot := &r.visited[maphash.Comparable(visitSeed, v.value)%uint64(len(r.visited))]
	if *slot == v {
		return true
	}
	*slot = v
	return false
}

func (r *Redactor) learnMap(v, seen *value.Value, scope Scope) {
	if !seen.Is(value.Map) {
		seen = &value.Value{}
	}
	isRecord := min(len(v.Keys), len(seen.Keys)) <= maxRecordKeys
	next := 0
	for i, item := range v.Items {
		key := v.Keys[i]
		for next < len(seen.Keys) && seen.Keys[next] != key && seen.Keys[next] < key {
			next++
		}
		var counterpart *value.Value
		if next < len(seen.Keys) && seen.Keys[next] == key {
			if !r.dependsOnSiblings(key, item, isRecord) {
				counterpart = seen.Items[next]
			}
			next++
		}
		if item == counterpart || item.Kind != value.Map && value.Equal(item, counterpart) {
			continue
		}
		if scope.Below >= enclosed && looksGenerated(key) { // tokens: {TOKEN: its owner}
			r.Known.Add(key)
		}
		if len(item.Items) == 0 && len(item.Text) < MinCopyLength {
			continue
		}
		inner := r.Enter(scope, v, key)
		if inner.Secrecy < aboutSecret || !r.isAlsoName(v, item) {
			r.Learn(item, counterpart, inner)
		}
	}
}

// dependsOnSiblings reports whether the other entries of a map have a say in what one of them is.
func (r *Redactor) dependsOnSiblings(key string, item *value.Value, inRecord bool) bool {
	return holdsArguments(key) || inRecord && (item.Kind == value.String || r.key(key).isValue)
}

// isAlsoName reports whether item is a weak password that its own map has in plain sight, as the name of the user
// or of the database. Blanking that name everywhere would give the password away.
func (r *Redactor) isAlsoName(record, item *value.Value) bool {
	if len(record.Keys) > maxRecordKeys || item.Kind != value.String || !isWeak(item.Text) {
		return false
	}
	for key, other := range record.Entries() {
		if strings.Contains(key, item.Text) || other.Text == item.Text && r.key(key).isName {
			return true
		}
	}
	return false
}

// learnText remembers the secrets within a string, such as the password in a URL.
func (r *Redactor) learnText(v *value.Value) {
	if v.Kind == value.String && len(v.Text) > MinCopyLength {
		r.remember(r.scan(r.ctx, v.Text, byStructure))
	}
}

func (r *Redactor) remember(found []finding) {
	for _, f := range found {
		r.Known.Add(f.secret)
	}
}

func (r *Redactor) learnAll(v *value.Value) {
	r.Known.Add(v.Text)
	r.learnText(v)
	for _, item := range v.Items {
		r.learnAll(item)
	}
}

// LearnShapes remembers all secrets that the strings in v reveal by themselves, services' tokens too.
func (r *Redactor) LearnShapes(v *value.Value) {
	if v.Is(value.String) {
		r.remember(r.scan(r.ctx, v.Text, withTokens))
	} else if v.Is(value.List) || v.Is(value.Map) {
		for _, item := range v.Items {
			r.LearnShapes(item)
		}
	}
}

// LearnVariable remembers the value of a NAME=value pair, unless it is plainly
// a name or a path, as a region or a home folder is.
func (r *Redactor) LearnVariable(variable string) {
	name, text, _ := strings.Cut(variable, "=")
	isName := isPlain(text) && text == strings.ToLower(text) || location.MatchString(text)
	if r.key(name).secrecy.covers(text) || !isName {
		r.Known.Add(text)
	}
	r.learnText(value.NewString(text))
}
