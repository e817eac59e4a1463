package findings

import (
	"slices"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
)

// MaxCauses is how many of a target's causes are passed on to those that read from it.
const MaxCauses = 10

// A tracer follows what came through other targets back to the lines that the change edits.
type tracer struct {
	states States
	// exported holds the targets' own differences by engine and address, without the mark of an export.
	exported map[string][]*compare.Difference
}

func newTracer(states States, differences []*compare.Difference) *tracer {
	t := &tracer{states: states, exported: map[string][]*compare.Difference{}}
	for _, d := range differences {
		if d.Attribution == report.Caused && len(d.Through) == 0 && states[d.Engine] != nil {
			key := targetKey(d.Engine, strings.TrimPrefix(d.Address, engine.ExportMark))
			t.exported[key] = append(t.exported[key], d)
		}
	}
	return t
}

func (t *tracer) trace(found *Findings) {
	for _, d := range found.Differences {
		d.Causes = report.JoinCauses(d.Causes, t.causes(d.Engine, d.Address, d.Through))
	}
	for i := range found.Failures {
		failure := &found.Failures[i]
		failure.Causes = report.JoinCauses(failure.Causes, t.causes(failure.Engine, "", failure.Through))
	}
}

// causes prefers those of the exporter's own item, and goes on along a chain of targets.
func (t *tracer) causes(engineName, address string, through []string) (causes []report.Cause) {
	seen := map[string]bool{}
	for queue := slices.Clone(through); len(queue) > 0 && len(causes) < MaxCauses; queue = queue[1:] {
		m := t.states[engineName].Member(queue[0])
		if m == nil || seen[m.Name] {
			continue
		}
		seen[m.Name] = true
		if own := t.itemCauses(engineName, address, m); len(own) > 0 {
			causes = report.JoinCauses(causes, own)
		} else {
			causes, queue = report.JoinCauses(causes, m.Causes), append(queue, m.Through...)
		}
	}
	return causes
}

func (t *tracer) itemCauses(engineName, address string, m *fleet.Member) (causes []report.Cause) {
	for _, d := range t.exported[targetKey(engineName, address)] {
		for _, reached := range (report.Blame{Targets: d.Targets, Causes: d.Causes, Reach: d.Reach}).Spelled() {
			if slices.Contains(reached.Targets, m.Name) {
				causes = report.JoinCauses(causes, []report.Cause{reached.Cause})
			}
		}
	}
	return causes
}
