package catalog

import (
	"strings"

	"fleetdiff/internal/value"
)

const noteHalfStatic = "Only one of the catalogs is static, so the content of served files was not compared."

// checksums returns what a static catalog says of the files that it serves, as parameters by address.
func (c *catalog) checksums() *value.Value {
	if !c.static {
		return nil
	}
	served := map[string]*value.Value{}
	for _, resource := range c.resources {
		title, isFile := strings.CutPrefix(strings.TrimSuffix(resource.address, "]"), "File[")
		if !isFile {
			continue
		}
		parameters := map[string]*value.Value{}
		if metadata := c.metadata.Get(title); metadata != nil {
			parameters["content"] = resource.describe(metadata)
		}
		if sources := c.recursiveMetadata.Get(title); sources != nil {
			parameters["files"] = resource.describeFolders(sources)
		}
		served[resource.address] = value.NewMap(parameters)
	}
	return value.NewMap(served)
}

// describeFolders keeps every source's copy of a file, since any of them may be the one that is served.
func (r *resource) describeFolders(sources *value.Value) *value.Value {
	files := map[string]*value.Value{}
	for source, listing := range sources.Entries() {
		for _, metadata := range listing.Elements() {
			name := metadata.Get("relative_path").Str()
			if files[name] != nil {
				name += " (from " + source + ")"
			}
			files[name] = r.describe(metadata)
		}
	}
	return value.NewMap(files)
}

// describe leaves out what differs between two checkouts of the same code: paths, and a folder's time.
func (r *resource) describe(metadata *value.Value) *value.Value {
	var text string
	switch metadata.Get("type").Str() {
	case "directory":
		text = "a folder"
	case "link":
		text = "a link to " + metadata.Get("destination").Str()
	default:
		text = "checksum " + metadata.Get("checksum", "value").Str()
	}
	if strings.HasPrefix(r.parameters.Get("source_permissions").Str(), "use") {
		for _, name := range []string{"owner", "group", "mode"} {
			text += ", " + name + " " + metadata.Get(name).Str()
		}
	}
	return value.NewString("(" + text + ")")
}
