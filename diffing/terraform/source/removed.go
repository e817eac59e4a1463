package source

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/syntax"
)

var (
	instanceKey = regexp.MustCompile(`\["((?:[^"\\]|\\.)+)"\]`)
	globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
)

// lacking says which lines would keep an object that the plan deletes: its block, the call of
// its module, or else its key in one of the files that the block draws on.
func (t *Tracer) lacking(address string, drawsOn []engine.Origin) (origins []engine.Origin) {
	f, names := t.locate(planitem.AddressNames(address))
	if f == nil || len(names) < 2 {
		return nil
	}
	if f.declared[names[0]+"."+names[1]] == nil {
		return f.lackingBlock(names[0], names[1])
	}
	files := map[string]bool{}
	for _, origin := range drawsOn {
		if origin.Relation != engine.Read {
			files[origin.File] = true
		}
	}
	const boundary = `[^[:alnum:]_.-]`
	for _, key := range instanceKey.FindAllStringSubmatch(address, -1) {
		word := "(^|" + boundary + ")" + regexp.QuoteMeta(key[1]) + "(" + boundary + "|$)"
		for _, file := range slices.Sorted(maps.Keys(files)) {
			origins = append(origins, engine.Origin{File: globEscaper.Replace(file), Relation: engine.Lacks, Key: word})
		}
	}
	return origins
}

// lackingBlock stands for the first line of a resource or, if kind is "module", of a call.
func (m *module) lackingBlock(kind, name string) (origins []engine.Origin) {
	label := func(text string) string { return `[[:space:]]+"?` + regexp.QuoteMeta(text) + `"?` }
	start := "resource" + label(kind)
	if kind == "module" {
		start = kind
	}
	line := `^[[:space:]]*` + start + label(name) + `[[:space:]]*\{`
	globs := []string{"*.tf"}
	if slices.ContainsFunc(m.files, func(file syntax.File) bool { return isForTofu(file.Path) }) {
		globs = append(globs, "*.tofu")
	}
	for _, glob := range globs {
		glob = path.Join(globEscaper.Replace(m.dir), glob)
		origins = append(origins, engine.Origin{File: glob, Relation: engine.Lacks, Key: line})
	}
	return origins
}
