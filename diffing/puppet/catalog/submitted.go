package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A submitted resource is one as a Puppet server hands it to PuppetDB.
type submitted struct {
	Type       string                    `json:"type"`
	Title      string                    `json:"title"`
	Exported   bool                      `json:"exported"`
	Tags       []string                  `json:"tags"`
	File       string                    `json:"file,omitzero"`
	Line       int                       `json:"line,omitzero"`
	Parameters map[string]jsontext.Value `json:"parameters"`
	Sensitive  []string                  `json:"sensitive_parameters,omitzero"`
}

func (r submitted) address() string { return r.Type + "[" + r.Title + "]" }

func readSubmitted(catalog jsontext.Value) ([]submitted, error) {
	var read struct {
		Resources []submitted `json:"resources"`
	}
	err := json.Unmarshal(catalog, &read)
	return read.Resources, err
}

// StoredExports returns the resources that the host exports, in JSON, as PuppetDB would get them.
func (c *Compiled) StoredExports() ([]byte, error) { return c.submit(c.Exported) }

// StoredResources is StoredExports for all of the host's resources.
func (c *Compiled) StoredResources() ([]byte, error) { return c.submit(c.Catalog, c.Exported) }

func (c *Compiled) submit(catalogs ...jsontext.Value) ([]byte, error) {
	var all []submitted
	seen := map[string]bool{} // a host may collect what it exports
	for _, text := range catalogs {
		resources, err := readSubmitted(text)
		if err != nil {
			return nil, fmt.Errorf("reading the catalog: %w", err)
		}
		for _, resource := range resources {
			if address := resource.address(); !seen[address] {
				seen[address] = true
				all = append(all, resource.with(c.Stored[address]))
			}
		}
	}
	return json.Marshal(all, json.Deterministic(true))
}

// with returns the resource with other parameters, and without the Sensitive ones, which PuppetDB never gets.
func (r submitted) with(other map[string]jsontext.Value) submitted {
	if r.Parameters == nil {
		r.Parameters = map[string]jsontext.Value{}
	}
	maps.Copy(r.Parameters, other)
	for _, name := range r.Sensitive {
		delete(r.Parameters, name)
	}
	r.Sensitive = nil
	for _, name := range unordered {
		var list []jsontext.Value
		if r.Parameters[name].Kind() == '[' && json.Unmarshal(r.Parameters[name], &list) == nil {
			slices.SortStableFunc(list, func(a, b jsontext.Value) int {
				return bytes.Compare(bytes.Trim(a, `"`), bytes.Trim(b, `"`))
			})
			r.Parameters[name], _ = json.Marshal(list) // it has just been read
		}
	}
	return r
}
