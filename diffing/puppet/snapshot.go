package puppet

import (
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/query"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// snapshot returns what a host gets, without its inputs.
func (e *evaluator) snapshot(h *host, r *result) (*engine.Snapshot, error) {
	if r.Elsewhere != "" {
		note := "The ENC puts these hosts in the environment `" + r.Elsewhere + "`, so they get none of this code, " +
			"which is that of `" + e.settings.Environment + "`. If it is not, set `puppet.environment`."
		return &engine.Snapshot{Notes: []string{note}, Exports: query.Elsewhere(r.Elsewhere)}, nil
	}
	snapshot := &engine.Snapshot{
		Notes: slices.Clone(r.Notes), Secrets: r.Secrets, Faults: r.Refused, Warnings: r.Warned,
	}
	snapshot.Origins = e.newOriginFinder(r, snapshot).origins
	if r.LacksModules {
		snapshot.Notes = append(snapshot.Notes,
			"The `Puppetfile` was not installed, so its modules came from the repository or the system. "+installAdvice)
	}
	if lookups, err := value.FromJSON(r.Lookups); err == nil {
		redactor := e.rules.NewRedactor()
		redactor.Learn(lookups, nil, secrets.Scope{})
		snapshot.Secrets = append(redactor.Known.All(), r.Secrets...)
	}
	if r.Unanswered != "" {
		e.leaveUnfinished(snapshot, r.Unanswered)
		return snapshot, nil
	}
	if r.Problem != nil {
		snapshot.Problems, snapshot.Gaps = []engine.Problem{*r.Problem}, e.gaps(r, nil)
		return snapshot, nil
	}
	if err := r.Fill(snapshot); err != nil {
		return nil, err
	}
	exported, err := r.StoredExports()
	if err != nil {
		return nil, err
	}
	snapshot.Exports = query.Offer(query.Catalog{
		Target: h.name, Certname: r.Certname,
		Exported: exported, Resources: r.StoredResources, Secrets: snapshot.Secrets,
	})
	snapshot.Gaps = e.gaps(r, snapshot.Contents.Types)
	isResource := func(typ string) bool { return typ != "Class" && typ != "Stage" && typ != "Node" }
	if !slices.ContainsFunc(snapshot.Contents.Types, isResource) {
		snapshot.Notes = append(snapshot.Notes,
			"The catalog is empty: these hosts get no resources. If an ENC classifies them, set `puppet.enc`.")
	}
	return snapshot, nil
}
