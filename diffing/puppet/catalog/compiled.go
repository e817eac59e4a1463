package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/events"
	"fleetdiff/internal/value"
)

// Compiled is what fleetdiff's own compiler made of a host.
type Compiled struct {
	Catalog jsontext.Value `json:"catalog,omitzero"`
	// Exported is a second catalog, of the resources that the host exports.
	Exported jsontext.Value `json:"exported,omitzero"`
	// Served holds what source parameters fetch, by address.
	Served jsontext.Value `json:"served,omitzero"`
	// Stored holds the parameters that PuppetDB would have otherwise than the catalog, by address.
	Stored map[string]map[string]jsontext.Value `json:"stored,omitempty"`
	// Exporters holds the host that each collected resource came from. More than one fail the compile.
	Exporters map[string][]string `json:"exporters,omitempty"`
	// Types describes the native types, and Automatic holds whom each resource notifies by their rules.
	Types     map[string]events.Type `json:"types,omitempty"`
	Automatic map[string][]string    `json:"automatic,omitempty"`
}

// Fill gives a snapshot its items, and what follows from them.
func (c *Compiled) Fill(snapshot *engine.Snapshot) error {
	compiled, err := decodeCatalog(value.NewJSONDecoder(c.Catalog))
	if err != nil {
		return fmt.Errorf("reading the catalog: %w", err)
	}
	exported, err := decodeCatalog(value.NewJSONDecoder(c.Exported))
	if err != nil {
		return fmt.Errorf("reading the exported resources: %w", err)
	}
	for _, resource := range exported.resources {
		resource.address, resource.exported = engine.ExportMark+resource.address, true
		compiled.resources = append(compiled.resources, resource)
	}
	for i := range compiled.resources {
		compiled.resources[i].useOneForm()
	}
	served, err := value.FromJSON(c.Served)
	if err != nil {
		return fmt.Errorf("reading the served files: %w", err)
	}
	snapshot.Items = compiled.items(served)
	if len(c.Exporters) > 0 {
		for i, item := range snapshot.Items {
			snapshot.Items[i].Exporter = c.exporter(item.Address, compiled.containers)
		}
	}
	snapshot.Graph = compiled.graph(events.Catalog{
		Items: snapshot.Items, Aliases: c.aliases(), Automatic: c.Automatic, Types: c.Types,
	})
	snapshot.Contents = compiled.contents()
	snapshot.Kind = roleName(snapshot.Contents.Classes)
	return nil
}

// Tags returns those of each resource, by address. A compile that gave no catalog has none.
func (c *Compiled) Tags() map[string][]string {
	tags := map[string][]string{}
	for mark, text := range map[string]jsontext.Value{"": c.Catalog, engine.ExportMark: c.Exported} {
		resources, _ := readSubmitted(text)
		for _, resource := range resources {
			tags[mark+resource.address()] = resource.Tags
		}
	}
	return tags
}

// exporter returns the host that a resource was collected from, by itself or inside a defined type.
func (c *Compiled) exporter(address string, containers map[string][]string) string {
	for range len(containers) + 1 { // the edges come from the change's code, and may go round
		if hosts := c.Exporters[address]; len(hosts) > 0 {
			return hosts[0]
		}
		if len(containers[address]) == 0 || strings.HasPrefix(address, "Class[") {
			break
		}
		address = containers[address][0]
	}
	return ""
}

func (c *Compiled) aliases() map[string][]string {
	aliases := map[string][]string{}
	for address, parameters := range c.Stored {
		var names []string
		if json.Unmarshal(parameters["alias"], &names) == nil {
			aliases[address] = names
		}
	}
	return aliases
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
