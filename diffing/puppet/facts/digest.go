package facts

import (
	"bytes"

	"fleetdiff/internal/digest"
	"fleetdiff/internal/value"
)

// Digest stands for a host's name and the named facts, present or not, in what Read returned. With steady,
// it leaves out the gauges inside those facts. It reports false if only Ruby can read the text.
func Digest(text []byte, names []string, steady bool) (sum string, ok bool) {
	all, err := value.FromJSON(text)
	if err != nil {
		all, err = value.FromYAML(bytes.Replace(text, []byte("!ruby/object:Puppet::Node::Facts"), nil, 1))
	}
	if err != nil || !all.Is(value.Map) {
		return "", false
	}
	var parts []string
	if values := all.Get("values"); values.Is(value.Map) && (all.Get("name") != nil || all.Get("certname") != nil) {
		parts, all = []string{all.Get("name").Str(), all.Get("certname").Str()}, values
	}
	for _, name := range names {
		fact := all.Get(name)
		if fact == nil {
			continue
		}
		if steady {
			fact = Steady(fact, "."+name)
		}
		parts = append(parts, name, string(fact.AppendJSON(nil)))
	}
	return digest.Of(parts...), true
}
