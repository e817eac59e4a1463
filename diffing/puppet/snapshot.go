package puppet

import (
	"fmt"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// snapshot returns what the host gets, and the catalog behind it.
func (r *result) snapshot(rules *secrets.Rules) (*engine.Snapshot, *catalog, error) {
	snapshot := &engine.Snapshot{Notes: slices.Clone(r.Notes), Secrets: r.Secrets}
	if lookups, err := value.FromJSON(r.Lookups); err == nil {
		redactor := rules.NewRedactor()
		redactor.Learn(lookups, nil, secrets.Scope{})
		snapshot.Secrets = append(redactor.Known.All(), r.Secrets...)
	}
	if r.Problem != nil {
		snapshot.Problems = []engine.Problem{*r.Problem}
		return snapshot, &catalog{}, nil
	}
	compiled, err := decodeCatalog(value.NewJSONDecoder(r.Catalog))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the catalog: %w", err)
	}
	exported, err := decodeCatalog(value.NewJSONDecoder(r.Exported))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the exported resources: %w", err)
	}
	for _, resource := range exported.resources {
		resource.address, resource.exported = "@@"+resource.address, true
		compiled.resources = append(compiled.resources, resource)
	}
	served, err := value.FromJSON(r.Served)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the served files: %w", err)
	}
	snapshot.Items = compiled.items(served)
	return snapshot, compiled, nil
}

// contents is what the O:, P:, C: and R: selectors look at.
type contents struct{ Classes, Types []string }

func (c *catalog) contents() contents {
	var held contents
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
