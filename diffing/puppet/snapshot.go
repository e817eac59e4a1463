package puppet

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// snapshot returns what a host gets, without its inputs.
func (e *evaluator) snapshot(r *result) (*engine.Snapshot, error) {
	snapshot := &engine.Snapshot{Notes: slices.Clone(r.Notes), Secrets: r.Secrets, Gaps: e.gaps(r)}
	read := func(file string) bool {
		return slices.Contains(snapshot.Inputs, engine.Input{Kind: engine.File, Path: file})
	}
	sources := r.Sources
	snapshot.Origins = func(address string, keys []string, edited []engine.Part) []engine.Origin {
		return e.origins(sources, read, address, keys, edited)
	}
	if r.LacksModules {
		snapshot.Notes = append(snapshot.Notes,
			"The `Puppetfile` was not installed, so its modules came from the repository or the system. "+installAdvice)
	}
	if lookups, err := value.FromJSON(r.Lookups); err == nil {
		redactor := e.rules.NewRedactor()
		redactor.Learn(lookups, nil, secrets.Scope{})
		snapshot.Secrets = append(redactor.Known.All(), r.Secrets...)
	}
	if r.Problem != nil {
		snapshot.Problems = []engine.Problem{*r.Problem}
		return snapshot, nil
	}
	compiled, err := decodeCatalog(value.NewJSONDecoder(r.Catalog))
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	exported, err := decodeCatalog(value.NewJSONDecoder(r.Exported))
	if err != nil {
		return nil, fmt.Errorf("reading the exported resources: %w", err)
	}
	for _, resource := range exported.resources {
		resource.address, resource.exported = "@@"+resource.address, true
		compiled.resources = append(compiled.resources, resource)
	}
	served, err := value.FromJSON(r.Served)
	if err != nil {
		return nil, fmt.Errorf("reading the served files: %w", err)
	}
	snapshot.Items = compiled.items(served)
	snapshot.Contents = compiled.contents()
	snapshot.Kind = roleName(snapshot.Contents.Classes)
	if !slices.ContainsFunc(snapshot.Contents.Types, func(typ string) bool { return typ != "Class" && typ != "Stage" && typ != "Node" }) {
		snapshot.Notes = append(snapshot.Notes, "The catalog is empty: these hosts get no resources. If an ENC classifies them, set `puppet.enc`.")
	}
	return snapshot, nil
}

func (c *catalog) contents() engine.Contents {
	var held engine.Contents
	for _, resource := range c.resources {
		if held.Types = append(held.Types, resource.typ); resource.typ == "Class" && !resource.exported {
			held.Classes = append(held.Classes, resource.address[len("Class["):len(resource.address)-1])
		}
	}
	slices.Sort(held.Classes)
	slices.Sort(held.Types)
	held.Types = slices.Compact(held.Types)
	return held
}

func roleName(classes []string) string {
	for _, name := range classes {
		if role, ok := strings.CutPrefix(name, "Role::"); ok {
			return strings.ToLower(role)
		}
	}
	return ""
}
