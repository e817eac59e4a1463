package puppet

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
)

func (e *evaluator) gaps(r *result, types []string) []engine.Gap {
	var native []string
	for _, typ := range types {
		if !strings.Contains(typ, "::") {
			native = append(native, strings.ToLower(typ))
		}
	}
	const agentCode = "That is code that runs on the agents of these hosts; catalogs do not show what it does."
	gaps := []engine.Gap{
		{Harmless: true, Through: engine.Input{Kind: savedFactsInput},
			Message: "Both sides were compiled with the old facts."},
		{Harmless: true, Through: engine.Input{Kind: everyAgentInput}, Message: agentCode},
		{Harmless: true, Through: engine.Input{Kind: agentInput, Key: joinKey(native)}, Message: agentCode},
	}
	if r.LacksModules {
		gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: engine.File, Path: e.modules.name()},
			Message: "Its modules were not installed, so its effect cannot be told. " + installAdvice})
	}
	slices.SortFunc(r.Absent, func(a, b absentFact) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Variable, b.Variable))
	})
	for _, absent := range slices.Compact(r.Absent) {
		if !path.IsAbs(absent.Path) {
			gaps = append(gaps, absent.gap(r.NoCertificate))
		}
	}
	return gaps
}

// gap lets a fact be optional, by counting only files that no host reads. Nothing
// is known of a certificate that the facts leave out, so then every file counts.
func (a absentFact) gap(noCertificate bool) engine.Gap {
	advice, unknown := "Add it to their facts, or name the file under `inert` if no host gets it.", false
	if noCertificate && strings.HasPrefix(strings.TrimPrefix(a.Variable, "::"), "trusted.") {
		advice, unknown = "Add `trusted` to their facts, or take the facts from PuppetDB.", true
	}
	return engine.Gap{Through: engine.Input{Kind: patternInput, Key: a.Path, Maybe: !unknown},
		Message: "Hiera picks such a file by `" + a.Variable + "`, which has no value for these hosts. " + advice}
}
