package compare

import (
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
)

// IgnoredNote tells the reader that the settings hide something.
const IgnoredNote = "Some differences are left out by the `ignore` settings."

// dropIgnored leaves alone a resource or key that goes: no rule hides a deletion.
func (c *Comparison) dropIgnored(pairs []*itemPair) {
	if len(c.Ignore) == 0 {
		return
	}
	ignored := false
	for _, pair := range pairs {
		pair.deltas = slices.DeleteFunc(pair.deltas, func(d Delta) bool {
			var drop bool
			if pair.Role == engine.Keys {
				drop = d.Action() != report.Delete && c.Ignores(JoinKeys(pair.keyPath(d), ":"), "")
			} else {
				drop = pair.action() != report.Delete && c.Ignores(pair.Address, d.Path)
			}
			ignored = ignored || drop
			return drop
		})
	}
	if ignored {
		c.Note(IgnoredNote)
	}
}

// Ignores reports whether a rule covers a parameter of an item, or with no parameter the whole item.
func (o *Options) Ignores(address, parameter string) bool {
	top, _, _ := strings.Cut(parameter, ".")
	for _, rule := range o.Ignore {
		if (rule.Address == "" || rule.Address.Match(address)) &&
			(rule.Parameter == "" || parameter != "" &&
				(rule.Parameter.Match(parameter) || rule.Parameter.Match(top))) {
			return true
		}
	}
	return false
}
