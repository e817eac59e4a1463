// Package secrets finds and hides secrets: what the tool marks, what a
// secret-sounding key holds, what has a secret's shape, and copies of all three.
//
// Hiding has two steps. A Redactor first puts a stand-in in each secret's place,
// equal only for equal secrets, so that a comparison still sees a change. Show
// then turns stand-ins into words that tell nothing of the secret.
package secrets

import (
	"strings"

	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// What a reader sees in a secret's place.
const (
	Hidden    = "‹secret›"
	HiddenNew = "‹new secret›"
)

// A Redactor hides the secrets of one target. It is not safe for concurrent use.
type Redactor struct {
	*Rules
	// Known holds the secrets met so far.
	Known Set
}

// NewRedactor returns a redactor that knows no secret yet.
func (r *Rules) NewRedactor() *Redactor { return &Redactor{Rules: r} }

// A Scope is what the keys above a value say of it. The zero value says nothing.
// It travels between machines with a difference, so its fields are exported.
type Scope struct{ Secrecy secrecy }

// Enter returns the scope of what the map parent, itself in scope outer, holds under key.
func (r *Rules) Enter(outer Scope, parent *value.Value, key string) Scope {
	own := r.secrecyOf(key)
	if key == "value" { // {name: DB_PASSWORD, value: …}
		for _, label := range []string{"name", "key", "setting"} {
			if name := parent.Get(label); name.Is(value.String) && own == harmless {
				own = r.secrecyOf(name.Text)
			}
		}
		if own == harmless && outer.Secrecy >= privateKey {
			own = outer.Secrecy
		}
	}
	if outer.Secrecy == collection && own < suspect {
		own = suspect
	}
	return Scope{own}
}

// Named returns the scope of an item that is called name.
func (r *Rules) Named(name string) Scope { return Scope{r.secrecyOf(name)} }

// Hides reports whether v, which may be nil, is a secret just by being in this scope.
func (s Scope) Hides(v *value.Value) bool {
	if v == nil {
		return false
	}
	switch v.Kind {
	case value.String:
		return s.Secrecy.covers(v.Text)
	case value.Binary:
		return s.Secrecy >= maybeKey && s.Secrecy != describes
	case value.Number:
		return s.Secrecy == password && len(v.Text) > 1
	}
	return false
}

// Learn remembers the marked and keyed secrets in v, so that their copies are
// hidden. Parts that v shares with seen, which may be nil, are skipped.
func (r *Redactor) Learn(v, seen *value.Value, scope Scope) {
	if v == nil || v == seen {
		return
	}
	switch v.Kind {
	case value.Sensitive:
		r.learnAll(v)
	case value.List:
		for _, item := range v.Items {
			r.Learn(item, nil, scope)
		}
	case value.Map:
		aligned := seen.Is(value.Map) && len(seen.Keys) == len(v.Keys)
		for i, item := range v.Items {
			var counterpart *value.Value
			if aligned && seen.Keys[i] == v.Keys[i] {
				counterpart = seen.Items[i]
			} else if len(item.Items) > 0 {
				counterpart = seen.Get(v.Keys[i])
			}
			if item != counterpart && (len(item.Items) > 0 || len(item.Text) >= MinCopyLength) {
				r.Learn(item, counterpart, r.Enter(scope, v, v.Keys[i]))
			}
		}
	default:
		if scope.Hides(v) {
			r.Known.Add(v.Text)
		}
	}
}

func (r *Redactor) learnAll(v *value.Value) {
	r.Known.Add(v.Text)
	for _, item := range v.Items {
		r.learnAll(item)
	}
}

// LearnShapes remembers the secrets that the strings in v reveal by their shape.
func (r *Redactor) LearnShapes(v *value.Value) {
	if v.Is(value.String) {
		r.Known.Add(r.shapesIn(v.Text)...)
	} else if v.Is(value.List) || v.Is(value.Map) {
		for _, item := range v.Items {
			r.LearnShapes(item)
		}
	}
}

// Mask returns v with a stand-in for each secret. A value that is secret as a
// whole becomes a Sensitive value whose Text is the stand-in, and which holds nothing.
func (r *Redactor) Mask(v *value.Value, scope Scope) *value.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == value.Sensitive || scope.Hides(v):
		r.learnAll(v)
		return &value.Value{Kind: value.Sensitive, Text: standIn(string(v.AppendJSON(nil))), Items: []*value.Value{value.Nil}}
	case v.Kind == value.String || v.Kind == value.Number && len(v.Text) >= MinCopyLength:
		if masked := r.MaskText(v.Text); masked != v.Text {
			return value.NewString(masked)
		}
		return v
	}
	return rebuild(v, r.MaskText, func(i int) *value.Value {
		if v.Kind == value.Map {
			return r.Mask(v.Items[i], r.Enter(scope, v, v.Keys[i]))
		}
		return r.Mask(v.Items[i], scope)
	})
}

// rebuild returns a list or map with new keys and items, or v itself if none differs.
func rebuild(v *value.Value, key func(string) string, item func(i int) *value.Value) *value.Value {
	result := v
	own := func() {
		if result == v {
			clone := *v
			clone.Keys, clone.Items = append([]string(nil), v.Keys...), append([]*value.Value(nil), v.Items...)
			result = &clone
		}
	}
	for i := range v.Items {
		if changed := item(i); changed != v.Items[i] {
			own()
			result.Items[i] = changed
		}
		if v.Kind == value.Map {
			if changed := key(v.Keys[i]); changed != v.Keys[i] {
				own()
				result.Keys[i] = changed
			}
		}
	}
	return result
}

// MaskText returns text with a stand-in for each copy of a known secret and each secret-shaped part.
func (r *Redactor) MaskText(text string) string {
	shaped := r.shapesIn(text)
	r.Known.Add(shaped...)
	spans := r.Known.find(text)
	short := map[string]bool{}
	for _, secret := range shaped {
		if len(secret) < MinCopyLength && secret != "" && !short[secret] && len(short) < maxShortSecrets {
			short[secret] = true
			spans = append(spans, occurrences(text, secret)...)
		}
	}
	if len(short) == maxShortSecrets {
		return standIn(text)
	}
	return replaceSpans(text, spans, standIn)
}

// maxShortSecrets bounds the searches in one text; past it, all of the text is hidden.
const maxShortSecrets = 1000

// occurrences finds secret where it is not part of a longer word.
func occurrences(text, secret string) []span {
	var spans []span
	parts := align.SplitAtWord(text, secret)
	at := 0
	for _, part := range parts[:len(parts)-1] {
		at += len(part) + len(secret)
		spans = append(spans, span{at - len(secret), at})
	}
	return spans
}

// Text returns text as it may be published.
func (r *Redactor) Text(text string) string { return Show(r.MaskText(text), nil) }

// LearnVariable remembers the value of a NAME=value pair, unless it is plainly
// a name or a path, as a region or a home folder is.
func (r *Redactor) LearnVariable(variable string) {
	name, text, _ := strings.Cut(variable, "=")
	if r.secrecyOf(name).covers(text) || !isProse(text) && !location.MatchString(text) {
		r.Known.Add(text)
	}
}

// Name returns an address, a path or a host's name as it may be published.
func (r *Redactor) Name(name string) string { return r.Known.Hide(name) }
