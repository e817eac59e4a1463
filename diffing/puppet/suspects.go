package puppet

import (
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// Puppet does not tell where a value came from. So among several edited Hiera keys, the cause of a resource's
// edit is the one whose value shows in it, or else one that its own classes looked up. This names causes only:
// no state or verdict depends on it.

const (
	// maxTexts is how many strings and numbers of one key are searched for.
	maxTexts = 200
	// minTelling is the length from which a text is unlikely to show in another class's resource by chance.
	minTelling = 4
)

// A suspect is an edited Hiera key, with what ties it to one value of the catalog.
type suspect struct {
	// near is set if a class or defined type that led to the resource looked the key up.
	near bool
	// shows is set if the value holds one of the key's texts. A flag has none that could.
	shows, flag bool
	// vague is set if the key may act on anything.
	vague bool
}

// weighKeys returns the relations of the edited Hiera keys to a value, where they are
// not just Read, and that of the other edited parts, which no key must crowd out.
func (o *originFinder) weighKeys(
	address string, path []string, edited []engine.Part,
) (ofKeys map[engine.Part]engine.Relation, ofOthers engine.Relation) {
	keys := slices.DeleteFunc(slices.Clone(edited), func(part engine.Part) bool { return !isHieraKey(part) })
	ofKeys = map[engine.Part]engine.Relation{}
	for _, key := range keys {
		if setsParameter(key.Name, address, path) {
			ofKeys[key] = engine.Sets
		}
	}
	if len(ofKeys) > 0 || len(keys) < 2 || address == "" {
		return ofKeys, engine.Read
	}
	item, present := o.values()[address]
	shown := strings.Join(appendTexts(nil, item.Get(path...)), "\n")
	if present && len(path) == 0 {
		shown += "\n" + address
	}
	suspects := make([]suspect, len(keys))
	for i, key := range keys {
		suspects[i] = o.examine(key, o.tags()[address], shown)
	}
	anyShows := slices.ContainsFunc(suspects, func(s suspect) bool { return s.shows })
	anyNear := slices.ContainsFunc(suspects, func(s suspect) bool { return s.near })
	for i, s := range suspects {
		switch {
		case anyShows && (s.shows || s.vague || s.near && s.flag):
			ofKeys[keys[i]] = engine.Referenced
		case !present || anyNear && !s.near && !s.vague:
			ofKeys[keys[i]] = engine.Unrelated
		}
	}
	if anyShows {
		return ofKeys, engine.Referenced
	}
	return ofKeys, engine.Read
}

// setsParameter reports whether a Hiera key is the one that Puppet looks up for a class's parameter.
func setsParameter(key, address string, path []string) bool {
	class, ok := strings.CutPrefix(address, "Class[")
	return ok && len(path) > 0 && strings.EqualFold(strings.TrimSuffix(class, "]")+"::"+path[0], key)
}

// examine goes by a resource's tags, which name all the classes and defined types that led to it.
func (o *originFinder) examine(key engine.Part, tags []string, shown string) (s suspect) {
	class := key.Name[:max(strings.LastIndex(key.Name, "::"), 0)]
	s.near = slices.ContainsFunc(tags, func(tag string) bool {
		return tag == class || slices.Contains(o.compiled.Readers[key.Name], tag)
	})
	held := o.keys.value(o.tree, key.File, key.Name)
	texts := appendTexts(nil, held)
	if held.Is(value.Map) { // its keys may be titles
		texts = append(texts, held.Keys...)
	}
	s.flag, s.vague = held != nil && len(texts) == 0, key.Name == "lookup_options" || len(texts) > maxTexts
	s.shows = !s.vague && slices.ContainsFunc(texts, func(text string) bool {
		return (s.near || len(text) >= minTelling) && align.HasWord(shown, text)
	})
	return s
}

// appendTexts appends the strings and numbers in v.
func appendTexts(texts []string, v *value.Value) []string {
	if v == nil {
		return texts
	}
	if v.Is(value.String) && v.Text != "" || v.Is(value.Number) {
		return append(texts, v.Text)
	}
	for _, item := range v.Items {
		texts = appendTexts(texts, item)
	}
	return texts
}
