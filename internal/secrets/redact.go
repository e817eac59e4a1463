// Package secrets finds and hides secrets: what the tool marks, what lies under a secret-sounding key,
// what the structure or shape of a text shows to be one, and copies of all these.
//
// Hiding has two steps. A Redactor first puts a stand-in in each secret's place,
// equal only for equal secrets, so that a comparison still sees a change. Show
// then turns stand-ins into words that tell nothing of the secret.
package secrets

import (
	"context"
	"strings"

	"fleetdiff/internal/value"
)

// What a reader sees in a secret's place.
const (
	Hidden    = "‹secret›"
	HiddenNew = "‹new secret›"
)

// A Redactor hides secrets, and remembers them in order to hide their copies. It is not safe for concurrent use.
type Redactor struct {
	*Rules
	// Known holds the secrets met so far.
	Known Set
	ctx   context.Context
}

// NewRedactor returns a redactor that knows no secret yet.
func (r *Rules) NewRedactor() *Redactor { return r.NewRedactorContext(context.Background()) }

// NewRedactorContext is NewRedactor for work that may be cancelled.
// Once ctx is done, the redactor no longer reads a text, but hides all of it.
func (r *Rules) NewRedactorContext(ctx context.Context) *Redactor {
	return &Redactor{Rules: r, ctx: ctx}
}

// Mask returns v with a stand-in for each secret. A value that is secret as a
// whole becomes a Sensitive value whose Text is the stand-in, and which holds nothing.
func (r *Redactor) Mask(v *value.Value, scope Scope) *value.Value { return r.mask(v, scope, nil) }

// MaskItems returns a function that masks one item of a list. An item masked
// by itself would show what only its neighbours give away: [--password, …].
func (r *Redactor) MaskItems(list *value.Value, scope Scope) func(i int) *value.Value {
	found := r.secretsInList(list.Items, scope)
	return func(i int) *value.Value { return r.mask(list.Items[i], scope, found[i]) }
}

// mask also hides found, which are the secrets that v has through its neighbours in a list.
func (r *Redactor) mask(v *value.Value, scope Scope, found []finding) *value.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == value.Sensitive || scope.Hides(v):
		if v.Kind == value.Sensitive || !isWeak(v.Text) { // Learn sees enough of a weak one's map to judge it
			r.Learn(v, nil, scope)
		}
		return &value.Value{Kind: value.Sensitive, Text: standIn(string(v.AppendJSON(nil))),
			Items: []*value.Value{value.Nil}}
	case v.Kind == value.String || v.Kind == value.Number && (len(v.Text) >= MinCopyLength || found != nil):
		found = append(r.loginsIn(v.Text, scope.File), found...)
		masked := replaceSpans(v.Text, r.secretsIn(v.Text, inValue, found), standIn)
		if masked == v.Text {
			return v
		}
		return value.NewString(masked)
	case v.Kind == value.List:
		return rebuild(v, nil, r.MaskItems(v, scope))
	}
	maskKey := func(key string) string {
		if scope.Below >= enclosed && looksGenerated(key) {
			return standIn(key)
		}
		return replaceSpans(key, r.secretsInName(key), standIn)
	}
	return rebuild(v, maskKey, func(i int) *value.Value { return r.Mask(v.Items[i], r.Enter(scope, v, v.Keys[i])) })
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

// secretsIn returns the places of found, of the secrets that text shows by itself, and of the copies of any secret.
func (r *Redactor) secretsIn(text string, where place, found []finding) []span {
	var spans []span
	var short index
	for _, list := range [][]finding{found, r.scan(r.ctx, text, withTokens)} {
		for _, f := range list {
			spans = append(spans, f.span)
			r.Known.Add(f.secret)
			if len(f.secret) < MinCopyLength && !isPlain(f.secret) && len(f.secret) >= minScanLength {
				short.add(f.secret)
			}
		}
	}
	if r.ctx.Err() != nil {
		return spans
	}
	// A secret too short to be searched for everywhere is still hidden where its own text repeats it.
	for _, repeat := range short.find(text) {
		if !isAlphanumeric(byteAt(text, repeat.start-1)) && !isAlphanumeric(byteAt(text, repeat.end)) {
			spans = append(spans, repeat)
		}
	}
	return append(spans, r.Known.find(text, where)...)
}

// secretsInName reads a name as text only if it has room for a command or a URL, as the title of an Exec has.
func (r *Redactor) secretsInName(name string) []span {
	if strings.ContainsAny(name, " =@$") || looksGenerated(name) {
		return r.secretsIn(name, inName, nil)
	}
	return r.Known.find(name, inName)
}

// MaskText returns text with a stand-in for each secret in it.
func (r *Redactor) MaskText(text string) string {
	return replaceSpans(text, r.secretsIn(text, inValue, nil), standIn)
}

// Text returns text as it may be published.
func (r *Redactor) Text(text string) string { return Show(r.MaskText(text), nil) }

// Name returns an address, a path or a host's name as it may be published.
// A weak password such as "postgres" stays: blanking it in Package[postgresql] would give it away.
func (r *Redactor) Name(name string) string { return Show(hide(name, r.secretsInName(name)), nil) }
