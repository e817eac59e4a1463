package facts

import (
	"strings"
	"testing"
)

const namedFacts = `{"name":"web1.example.org","values":{"role":"web"}}`

var savedFacts = map[string]string{
	"role: web\n": "role: web\n",
	"--- !ruby/object:Puppet::Node::Facts\nname: web1\n": "--- !ruby/object:Puppet::Node::Facts\n" +
		"name: web1\n",
	`[{"certname":"web1.example.org","name":"role","value":"web"}]`:             namedFacts,
	`[{"certname":"web1.example.org","facts":{"role":"web"}}]`:                  namedFacts,
	`{"name":"web1.example.org","environment":"a","parameters":{"role":"web"}}`: namedFacts,
	`{"web1":{"role":"web"}}`: namedFacts,
	`{"certname":"web1.example.org","facts":{"data":[{"name":"role","value":"web"}]}}`: namedFacts,
	"Error: Could not retrieve facts for web1\n":                                       "a program's message",
	`{"error": "No information is known about factset web1"}`:                          "a program's message",
	`[{"certname":"a","name":"x","value":1},{"certname":"b","name":"x","value":1}]`:    "one host's facts",
}

func TestSavedFacts(t *testing.T) {
	for text, want := range savedFacts {
		got, err := Read("web1.example.org", []byte(text))
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}
