package salt

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fleetdiff/internal/align"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// minPart is the length from which a value that is only private, such as a port, counts inside a longer word.
const minPart = 4

// quotedName is how the worker's messages, and Jinja's, give a name.
var quotedName = regexp.MustCompile("`[^`]+`|'[^' ]+'")

// markPrivate marks the values of a pillar that private lists, as pairs of the nearest key and the value.
func markPrivate(pillar, private *value.Value) *value.Value {
	if len(private.Elements()) == 0 {
		return pillar
	}
	listed := map[[2]string]bool{}
	for _, pair := range private.Elements() {
		listed[[2]string{pair.Items[0].Text, string(pair.Items[1].AppendJSON(nil))}] = true
	}
	var mark func(key string, v *value.Value) *value.Value
	mark = func(key string, v *value.Value) *value.Value {
		switch {
		case v.Kind == value.Map:
			return mapEntries(v, mark)
		case v.Kind == value.List:
			return value.MapItems(v, func(item *value.Value) *value.Value { return mark(key, item) })
		case listed[[2]string{key, string(v.AppendJSON(nil))}]:
			return value.NewSensitive(v)
		}
		return v
	}
	return mark("", pillar)
}

func mapEntries(v *value.Value, convert func(key string, item *value.Value) *value.Value) *value.Value {
	items := make([]*value.Value, len(v.Items))
	for i, item := range v.Items {
		items[i] = convert(v.Keys[i], item)
	}
	return value.NewSortedMap(v.Keys, items)
}

// A hider keeps one minion's secrets hidden once they are in its states, where no key names them any more.
//
// The core hides the copies of those that it can search for. A value that holds any other is marked as a whole.
// A name has to stay as it is for the gate, so the core is told which words of it to hide.
type hider struct {
	// The Redactor learns what the core is to search for.
	*secrets.Redactor
	tree   *git.Tree
	pillar *value.Value
	// others are the secrets that the core would not find everywhere, by their text.
	others map[string]secret
	// shown holds the pillar's values that are in plain sight, and keys its keys.
	shown, keys map[string]bool
	// publicData joins those with the grains.
	publicData func() string
	sources    memo.Map[string, string]
}

func newHider(rules *secrets.Rules, tree *git.Tree, pillar *value.Value, grains func() *value.Value) *hider {
	h := &hider{Redactor: rules.NewRedactor(), tree: tree, pillar: pillar,
		others: map[string]secret{}, shown: map[string]bool{}, keys: map[string]bool{}}
	h.publicData = sync.OnceValue(func() string {
		texts := slices.AppendSeq(slices.Collect(maps.Keys(h.shown)), maps.Keys(h.keys))
		return strings.Join(append(texts, string(grains().AppendJSON(nil))), "\n")
	})
	h.Learn(pillar, nil, secrets.Scope{})
	h.read(pillar, secrets.Scope{}, nil)
	return h
}

// read sorts v's scalars into secrets and others. v is the pillar, or else an argument of the state s.
func (h *hider) read(v *value.Value, scope secrets.Scope, s *state) {
	for key, item := range v.Entries() {
		h.read(item, h.Enter(scope, v, key), s)
		if s == nil {
			h.keys[key] = true
		}
	}
	for _, item := range v.Elements() {
		h.read(item, scope, s)
	}
	plain := v.Plain()
	text := strings.TrimSpace(plain.Text)
	if text == "" || plain.Kind != value.String && plain.Kind != value.Number {
		return
	}
	hasSecretKey := scope.Hides(plain)
	if !hasSecretKey && v.Kind != value.Sensitive {
		if s == nil {
			h.shown[text] = true
		}
		return
	}
	// The core leaves a mere word alone within a path or another name.
	if path := "/" + text + "/"; h.Known.Hide(path) != path {
		return
	}
	if known, isKnown := h.others[text]; isKnown && !known.onlyAlone {
		return
	}
	found := secret{text: text, onlyAlone: !hasSecretKey && len(text) < minPart}
	if s != nil {
		found.file = s.File
	}
	h.others[text] = found
}

// learnRecipe learns the secrets of the arguments that a state's item leaves out.
func (h *hider) learnRecipe(s *state, recipe *value.Value) {
	for _, key := range []string{"context", "defaults", "dataset"} {
		if data := recipe.Get(key); data != nil {
			h.Learn(data, nil, secrets.Scope{})
			h.read(data, secrets.Scope{}, s)
		}
	}
}

// hidesContent reports whether a state's content is a secret as a whole:
// Salt keeps it out of its own output, or it is one of the pillar's.
func (h *hider) hidesContent(arguments, recipe *value.Value) bool {
	keys, delimiter := recipe.Get("contents_pillar"), ":"
	if own := recipe.Get("contents_delimiter").Str(); own != "" {
		delimiter = own
	}
	for _, key := range append([]*value.Value{keys}, keys.Elements()...) {
		v, scope := h.pillar, secrets.Scope{}
		for name := range strings.SplitSeq(key.Str(), delimiter) {
			v, scope = v.Get(name), h.Enter(scope, v, name)
		}
		isHidden := func(v *value.Value) bool { return v.Is(value.Sensitive) || scope.Hides(v) }
		if isHidden(v) || slices.ContainsFunc(v.Elements(), isHidden) {
			return true
		}
	}
	return value.Equal(arguments.Get("no_log"), value.True) ||
		value.Equal(arguments.Get("show_changes"), value.False) || value.Equal(arguments.Get("show_diff"), value.False)
}

// arguments marks those of a state's that hold a secret, or that may come from a secret folder.
func (h *hider) arguments(s *state, arguments *value.Value) *value.Value {
	if len(h.others) == 0 && !s.Private {
		return arguments
	}
	return mapEntries(arguments, func(key string, argument *value.Value) *value.Value {
		if key == "fun" {
			return argument
		}
		isPrivate := s.Private && !slices.Contains(requisites, key)
		return value.Rewrite(argument, func(v *value.Value) *value.Value {
			isText := v.Kind == value.String || v.Kind == value.Number
			if isPrivate && isText && v.Text != "" && !align.HasWord(h.source(s.File), v.Text) {
				return value.NewSensitive(v)
			}
			return h.mark(v, s.File)
		})
	})
}

// mark marks a text, or a map for its keys, if it holds a secret that the core would not find.
// files are those that it was made from.
func (h *hider) mark(v *value.Value, files ...string) *value.Value {
	text := v.Text + strings.Join(v.Keys, "\n")
	if v.Kind == value.Bool || len(h.copies(text, files)) == 0 {
		return v
	}
	left := strings.ReplaceAll(h.Known.Hide(h.NewRedactor().Text(text)), secrets.Hidden, "\n")
	if len(h.copies(left, files)) == 0 {
		return v
	}
	return value.NewSensitive(v)
}

// hideInName has the core hide the secrets in name, wherever that stands between before and after.
func (h *hider) hideInName(before, name, after string, files []string) {
	for _, word := range h.copies(name, files) {
		h.Known.Add(secrets.InPhrase(before+name+after, len(before)+word.start, len(before)+word.end))
	}
}

func (h *hider) copies(text string, files []string) (found []span) {
	for _, s := range h.others {
		if !strings.Contains(text, s.text) {
			continue
		}
		sources := sync.OnceValue(func() string {
			var all strings.Builder
			for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
				if file != s.file {
					all.WriteString(h.source(file) + "\n")
				}
			}
			return all.String()
		})
		s.isShown = h.shown[s.text]
		found = append(found, copyFinder{sources, h.publicData}.find(text, s)...)
	}
	return found
}

func (h *hider) source(file string) string {
	return h.sources.Get(file, func() string {
		data, _ := h.tree.ReadFile(file) // one that the repository lacks spells nothing out
		return string(data)
	})
}

// hideInNames hides the secrets in the addresses of an answer's states, and in the names that its messages quote.
func (h *hider) hideInNames(a *answer) {
	if len(h.others) == 0 {
		return
	}
	settled := map[string]bool{}
	for _, name := range a.SLS {
		settled[name] = true
	}
	for _, s := range a.States {
		files := append([]string{s.File}, a.Imports[s.File]...)
		opener := s.Address[:len(s.Module)+1]
		h.hideInName(opener, s.Address[len(opener):len(s.Address)-1], "]", files)
		settled[s.Address] = true
	}
	inMessage := func(message string, limit int, files []string) {
		for _, quoted := range quotedName.FindAllString(message, limit) {
			if quote, name := quoted[:1], quoted[1:len(quoted)-1]; !settled[name] {
				h.hideInName(quote, name, quote, files)
			}
		}
	}
	for _, fault := range a.Faults {
		inMessage(fault.Message, -1, append([]string{fault.File}, a.Imports[fault.File]...))
	}
	for _, gap := range a.Gaps { // after its subject, a gap has only advice
		inMessage(gap.Message, 1, gap.Paths)
	}
}
