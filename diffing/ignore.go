package diffing

import (
	"slices"
	"strings"
)

const ignoredNote = "Some differences are left out by the `ignore` settings."

func (c *comparison) dropIgnored(differing []*itemDelta) {
	ignored := false
	for _, item := range differing {
		item.deltas = slices.DeleteFunc(item.deltas, func(d delta) bool {
			drop := c.ignores(item.locate(d))
			ignored = ignored || drop
			return drop
		})
	}
	if ignored {
		c.note(ignoredNote)
	}
}

func (c *comparison) ignores(address, parameter string) bool {
	top, _, _ := strings.Cut(parameter, ".")
	for _, rule := range c.session.job.Settings.Ignore {
		if (rule.Address == "" || rule.Address.Match(address)) &&
			(rule.Parameter == "" || parameter != "" && (rule.Parameter.Match(parameter) || rule.Parameter.Match(top))) {
			return true
		}
	}
	return false
}
