package diffing

import (
	"slices"
	"strings"

	"fleetdiff/internal/secrets"
)

// Engine describes the named engine.
func (r *Report) Engine(engine string) Traits {
	for _, traits := range r.Engines {
		if traits.Name == engine {
			return traits
		}
	}
	return Traits{Name: engine, Noun: "target", Unit: "item"}
}

// Noun returns what all of some targets are called: "host", "root", or "target" for a mixture.
func (r *Report) Noun(targets []Target) string {
	noun := "target"
	for i, target := range targets {
		if own := r.Engine(target.Engine).Noun; i == 0 {
			noun = own
		} else if own != noun {
			return "target"
		}
	}
	return noun
}

// locations returns where an edit applies, with each host's own name in the address.
func (e Edit) locations() []Location {
	if len(e.Resources) > 0 {
		return e.Resources
	}
	locations := make([]Location, len(e.Targets))
	for i, target := range e.Targets {
		locations[i] = Location{target, e.Address}
		if short, _, _ := strings.Cut(target, "."); e.PerHost {
			locations[i].Address = strings.NewReplacer(HostMark, target, ShortHostMark, short).Replace(e.Address)
		}
	}
	return locations
}

// spansKeys reports whether the edit adds or removes a map with keys.
func (e Edit) spansKeys() bool {
	return e.hasLine(func(line string) bool {
		return !isContext(line) && !strings.HasPrefix(line[1:], `"`) && (strings.Contains(line, ": ") || strings.HasSuffix(line, ":"))
	})
}

// conceals reports whether the edit sets something that the report does not show.
func (e Edit) conceals() bool {
	return e.hasLine(func(line string) bool {
		return strings.HasPrefix(line, "+") &&
			(strings.Contains(line, secrets.Hidden) || strings.Contains(line, secrets.HiddenNew) || strings.Contains(line, binaryText))
	})
}

func (e Edit) hasLine(wanted func(line string) bool) bool {
	return slices.ContainsFunc(e.Fields, func(field Field) bool { return slices.ContainsFunc(field.Diff, wanted) })
}

func (e Edit) reach() int { return max(len(e.Targets), len(e.Resources)) }

// isForced reports whether the edit is a replacement whose reason can be shown.
func (e Edit) isForced() bool {
	return slices.ContainsFunc(e.Fields, func(field Field) bool { return field.Forces })
}
