package secrets

import (
	"strings"

	"fleetdiff/internal/value"
)

// Learn remembers the secrets that v shows by marks, keys and structure, so that their copies are hidden.
// Parts that v shares with seen, which may be nil, are skipped.
func (r *Redactor) Learn(v, seen *value.Value, scope Scope) {
	if v == nil || isSeen(v, seen) {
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
		r.remember(r.loginsIn(v.Text, scope.File))
		r.learnText(v)
	}
}

// isSeen leaves maps to be gone through key by key, which would otherwise be compared again at each depth.
func isSeen(v, seen *value.Value) bool {
	return v == seen || v.Kind != value.Map && value.Equal(v, seen)
}

func (r *Redactor) learnMap(v, seen *value.Value, scope Scope) {
	if !seen.Is(value.Map) {
		seen = &value.Value{}
	}
	relabelled := r.isRelabelled(v, seen)
	for key, pair := range value.Zip(seen, v) {
		item, counterpart := pair.After, pair.Before
		if item == nil {
			continue
		}
		if counterpart != nil && (holdsArguments(key) || relabelled && r.heedsLabels(key, item, scope)) {
			counterpart = nil
		}
		if isSeen(item, counterpart) {
			continue
		}
		if scope.Below >= enclosed && looksGenerated(key) { // tokens: {TOKEN: its owner}
			r.Known.Add(key)
		}
		if counterpart == nil {
			r.LearnName(key)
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

// isRelabelled reports whether two records may differ in an entry that says what the others are.
func (r *Redactor) isRelabelled(v, seen *value.Value) bool {
	if min(len(v.Keys), len(seen.Keys)) > maxRecordKeys {
		return false
	}
	if !value.SameKeys(v, seen) {
		return true
	}
	for i, item := range v.Items {
		if other := seen.Items[i]; item == other || item.Kind == value.Map && other.Kind == value.Map {
			continue
		}
		if k := r.key(v.Keys[i]); (k.isLabel || k.isFlag || k.isName) && !value.Equal(item, seen.Items[i]) {
			return true
		}
	}
	return false
}

// heedsLabels reports whether the other entries of a record have a say in whether this one is learnt.
func (r *Redactor) heedsLabels(key string, item *value.Value, scope Scope) bool {
	k := r.key(key)
	return k.isValue || item.Kind == value.String && scope.enter(k).Secrecy >= aboutSecret
}

// isAlsoName reports whether item is a weak password that its own map has in plain sight, as the name of the user
// or of the database. Blanking that name everywhere would give the password away.
func (r *Redactor) isAlsoName(record, item *value.Value) bool {
	if len(record.Keys) > maxRecordKeys || item.Kind != value.String {
		return false
	}
	for key, other := range record.Entries() {
		if strings.Contains(key, item.Text) || other.Text == item.Text && r.key(key).isName {
			return isWeak(item.Text)
		}
	}
	return false
}

// LearnName remembers the secrets within an address or a key, such as the command that is an Exec's title.
func (r *Redactor) LearnName(name string) {
	if strings.IndexByte(name, ' ') >= 0 || strings.IndexByte(name, '@') > 0 {
		r.remember(r.scan(r.ctx, name, byStructure))
	}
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
