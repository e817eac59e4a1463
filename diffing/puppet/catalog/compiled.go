package catalog

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// Fill gives a snapshot what fleetdiff's own compiler made, all in JSON: the catalog, a second one
// of the resources that the host exports, and what source parameters fetch, by address.
func Fill(snapshot *engine.Snapshot, catalogJSON, exportedJSON, servedJSON []byte) error {
	compiled, err := decodeCatalog(value.NewJSONDecoder(catalogJSON))
	if err != nil {
		return fmt.Errorf("reading the catalog: %w", err)
	}
	exported, err := decodeCatalog(value.NewJSONDecoder(exportedJSON))
	if err != nil {
		return fmt.Errorf("reading the exported resources: %w", err)
	}
	for _, resource := range exported.resources {
		resource.address, resource.exported = "@@"+resource.address, true
		compiled.resources = append(compiled.resources, resource)
	}
	for i := range compiled.resources {
		compiled.resources[i].useOneForm()
	}
	served, err := value.FromJSON(servedJSON)
	if err != nil {
		return fmt.Errorf("reading the served files: %w", err)
	}
	snapshot.Items = compiled.items(served)
	snapshot.Contents = compiled.contents()
	snapshot.Kind = roleName(snapshot.Contents.Classes)
	return nil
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
