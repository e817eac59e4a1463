package puppet

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/query"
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
	if r.Unseen != "" {
		gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: readableInput},
			Message: "That may alter the resources of `" + r.Unseen + "`, whose compile stops at a PuppetDB query " +
				"that fleetdiff cannot answer, and these hosts collect or query resources."})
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

// leaveUnfinished is for a compile that stopped at a query. Nothing tells what it would have read or exported next.
func (e *evaluator) leaveUnfinished(snapshot *engine.Snapshot, why string) {
	snapshot.Unfinished, snapshot.Exports = why, query.Unseen()
	snapshot.Notes = append(snapshot.Notes, "The compile of these hosts stops at a PuppetDB query that fleetdiff "+
		"cannot answer, so a change to any file that is not inert leaves them unchecked.")
	if e.tree == e.trusted { // a query that only the change has is quoted with more care, as an error
		snapshot.Gaps = []engine.Gap{{Through: engine.Input{Kind: readableInput}, Message: why}}
	}
}

// readable returns all that a compile could read, and all that could give it other answers about the fleet.
func (e *evaluator) readable(ctx context.Context) ([]engine.Part, error) {
	parts := e.layout().reaching(outside)
	for _, file := range e.tree.Under(e.settings.Facts) {
		if hostOf(file.Path) != "" { // both sides have the same facts for a host that both have
			parts = append(parts, engine.Part{File: file.Path, ID: "a host"})
		}
	}
	beside, err := e.outside(ctx)
	for _, repository := range e.setup.Grants.Puppet.Repositories {
		parts = append(parts, engine.Part{File: repository.Path, ID: beside.Digest(engine.Folder, repository.Path)})
	}
	return parts, err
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
