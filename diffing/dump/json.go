package dump

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

// JSON is the text of a part of a Document, and so is known to be valid. Nil stands for "absent".
type JSON []byte

// A Member is a key of a map with its value.
type Member struct {
	Key   string
	Value JSON
}

// Members are in the order written.
type Members []Member

// Kind returns the kind of the first token.
func (j JSON) Kind() jsontext.Kind { return jsontext.Value(j).Kind() }

// IsEmpty reports whether j is a map without keys.
func (j JSON) IsEmpty() bool { return j.Kind() == '{' && j[1:].Kind() == '}' }

// Text returns a string's content, and "" for anything else.
func (j JSON) Text() string {
	if j.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, j) // it is valid
	return string(text)
}

// Members returns a map's members, and nil for anything else or for more than Value would build.
func (j JSON) Members() Members {
	if j.Kind() != '{' {
		return nil
	}
	members, err := appendMembers(nil, value.NewJSONDecoder(j))
	if err != nil {
		return nil
	}
	return members
}

func appendMembers(members Members, decoder *value.JSONDecoder) (Members, error) {
	err := decoder.Members(func(key string) error {
		if len(members) == value.MaxValues {
			return value.ErrTooManyValues
		}
		raw, err := decoder.ReadValue()
		members = append(members, Member{key, JSON(raw)})
		return err
	})
	return members, err
}

// Elements returns the first limit items of a list, and nil for anything else.
func (j JSON) Elements(limit int) []JSON {
	if j.Kind() != '[' {
		return nil
	}
	var elements []JSON
	decoder := value.NewJSONDecoder(j)
	_, err := decoder.ReadToken()
	for err == nil && len(elements) < limit && decoder.PeekKind() != ']' {
		var raw jsontext.Value
		raw, err = decoder.ReadValue()
		elements = append(elements, JSON(raw))
	}
	return elements
}

// Has reports whether j is a map with the key.
func (j JSON) Has(key string) bool {
	return bytes.Contains(j, []byte(`"`+key+`"`)) && j.Members().Get(key) != nil
}

// Value builds the values of one host.
func (j JSON) Value() (*value.Value, error) {
	if len(j) > input.MaxHostSize {
		return nil, input.ErrHostTooLarge
	}
	decoder := value.NewJSONDecoder(j)
	v, err := decoder.ReadTree()
	if err == nil && decoder.PeekKind() == '{' { // a Document of several
		entries := maps.Collect(v.Entries())
		for err == nil && decoder.PeekKind() == '{' {
			v, err = decoder.ReadTree()
			maps.Insert(entries, v.Entries())
		}
		v = value.NewMap(entries)
	}
	if err != nil {
		return nil, err
	}
	return Untag(v), nil
}

// Get returns the value of a key. If the key repeats, the last one counts.
func (m Members) Get(key string) JSON {
	for _, member := range slices.Backward(m) {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Any reports whether a member passes the test.
func (m Members) Any(test func(Member) bool) bool { return slices.ContainsFunc(m, test) }

// All reports whether there are members, and each passes the test.
func (m Members) All(test func(Member) bool) bool {
	return len(m) > 0 && !m.Any(func(member Member) bool { return !test(member) })
}

// Repeat reports whether two members have the same key.
func (m Members) Repeat() bool {
	seen := make(map[string]bool, len(m))
	for _, member := range m {
		seen[member.Key] = true
	}
	return len(seen) < len(m)
}

// Untag turns the one-key objects that stand for what JSON lacks back into values.
func Untag(v *value.Value) *value.Value {
	return value.Rewrite(v, func(v *value.Value) *value.Value {
		if len(v.Keys) != 1 || !v.Items[0].Is(value.String) {
			return v
		}
		switch text := v.Items[0].Text; v.Keys[0] {
		case "$date", "$datetime":
			return &value.Value{Kind: value.Time, Text: text}
		case "$float":
			if text == "inf" || text == "-inf" || text == "nan" {
				return value.NewNumber(text)
			}
		case "$bytes":
			if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
				return value.NewBinary(string(raw))
			}
		}
		return v
	})
}
