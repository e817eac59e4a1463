// Package dump reads the JSON and YAML that Salt, reclass and other tools print about hosts.
package dump

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"

	"fleetdiff/internal/value"
)

// Parse reads YAML or JSON. Several JSON objects in a row, which is how Salt
// prints its minions' answers, are read as one.
func Parse(data []byte) (*value.Value, error) {
	trimmed := bytes.TrimSpace(data)
	if !bytes.HasPrefix(trimmed, []byte("{")) && !bytes.HasPrefix(trimmed, []byte("[")) {
		return value.FromYAML(data)
	}
	v, err := parseJSON(data)
	if err == nil {
		return Untag(v), nil
	}
	if v, yamlErr := value.FromYAML(data); yamlErr == nil {
		return v, nil
	}
	return nil, err
}

func parseJSON(data []byte) (*value.Value, error) {
	decoder := value.NewJSONDecoder(data)
	entries := map[string]*value.Value{}
	for count := 0; ; count++ {
		document, err := decoder.ReadTree()
		switch {
		case errors.Is(err, io.EOF) && count > 0:
			return value.NewMap(entries), nil
		case errors.Is(err, value.ErrTooDeep):
			return nil, err
		case err != nil:
			// The decoder's own message would quote the text, which may be a secret.
			return nil, fmt.Errorf("not valid JSON after line %d", 1+bytes.Count(data[:decoder.InputOffset()], []byte("\n")))
		case count == 0 && len(bytes.TrimSpace(data[decoder.InputOffset():])) == 0:
			return document, nil
		case !document.Is(value.Map):
			return nil, errors.New("there is more text after the JSON document")
		}
		before := len(entries)
		if maps.Insert(entries, document.Entries()); len(entries) != before+len(document.Keys) {
			return nil, errors.New("two of its JSON documents have the same key; was a run appended to an older one?")
		}
	}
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
