package facts

import (
	"regexp"

	"fleetdiff/internal/value"
)

// gauges are the core facts that differ in every report, and would leave no trace valid for long.
var gauges = regexp.MustCompile(`^\.(uptime\w*|system_uptime|load_averages|(memory|swap)free(_mb)?|processors\.speed|` +
	`(memory|mountpoints)\..+\.((available|used)(_bytes)?|capacity))$`)

// Steady returns the facts at path without the gauges.
func Steady(facts *value.Value, path string) *value.Value {
	if !facts.Is(value.Map) {
		return facts
	}
	kept := map[string]*value.Value{}
	for name, fact := range facts.Entries() {
		if !gauges.MatchString(path + "." + name) {
			kept[name] = Steady(fact, path+"."+name)
		}
	}
	return value.NewMap(kept)
}
