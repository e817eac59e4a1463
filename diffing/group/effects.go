package group

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/report"
)

var effects = kind[report.Effect]{effectIdentity, (*report.Effect).Absorb,
	func(e *report.Effect) *[]string { return &e.Targets },
	func(e *report.Effect) { e.Causes, e.Reach = e.Blame().Settled() }, generaliseEffect}

func effectIdentity(e report.Effect) string {
	return fmt.Sprintf("%s\x00%s\x00%t\x00%s", e.Engine, e.Kind, e.PerHost, e.Address)
}

func generaliseEffect(e report.Effect, target string) report.Effect {
	host := report.HostOf(target)
	e.Causes, e.Reach = e.Blame().On(target), nil
	e.Address, e.Targets, e.PerHost = compare.Generalise(e.Address, host), []string{target}, true
	e.By = slices.Clone(e.By)
	for i, address := range e.By {
		e.By[i] = compare.Generalise(address, host)
	}
	slices.Sort(e.By)
	return e
}

func finishEffects(effects []report.Effect) []report.Effect {
	danger := func(e report.Effect) int { return slices.Index(report.EffectKinds, e.Kind) }
	slices.SortFunc(effects, func(a, b report.Effect) int {
		return cmp.Or(cmp.Compare(danger(a), danger(b)), cmp.Compare(len(b.Targets), len(a.Targets)),
			strings.Compare(a.Address, b.Address), strings.Compare(a.Engine, b.Engine))
	})
	return effects
}
