package facts

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/internal/input"
)

func FuzzFacts(f *testing.F) {
	for text := range savedFacts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		facts, err := Read("web1.example.org", data)
		text, _ := input.Text(data)
		if err == nil && !bytes.Equal(facts, text) &&
			!jsontext.Value(facts).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Errorf("the facts were rewritten as %q, which is not JSON", facts)
		}
	})
}
