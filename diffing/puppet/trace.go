package puppet

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
)

// A trace is what the tracer saw of one compile. Once translated, its
// paths start at the top of the repository, or are absolute ones of the grants.
type trace struct {
	// Paths are by kind: file, listing, folder, exists, or modules for a folder of the module path.
	Paths  map[string][]string `json:"paths"`
	Probes []probe             `json:"probes"`
	// Manifest is the main one, and Nodes the names that were looked for among its blocks.
	Manifest string   `json:"manifest"`
	Nodes    []string `json:"nodes"`
	// Namespaces are the first parts of the names of classes, and Types the resource types, in lower case.
	Namespaces []string `json:"namespaces"`
	Types      []string `json:"types"`
	// Facts are those that were read or looked for. It is nil for all.
	Facts  []string     `json:"facts"`
	DNS    []string     `json:"dns"`
	Absent []absentFact `json:"absent"`
	// Everything says why the compile may have read any file.
	Everything string `json:"everything"`
	// Network is set if the compile, or an earlier one whose answers it may remember, opened a socket.
	Network bool `json:"network"`
}

// A probe is the keys that were looked for in one Hiera file.
type probe struct {
	File string   `json:"file"`
	JSON bool     `json:"json"`
	Keys []string `json:"keys"`
}

// An absentFact is a variable without a value in a path of Hiera's, which has absentMark in its place.
type absentFact struct {
	Variable string `json:"variable"`
	Path     string `json:"path"`
}

const absentMark = "\x01"

func (t *trace) translate(name func(string) string) {
	for _, names := range t.Paths {
		for i := range names {
			names[i] = name(names[i])
		}
	}
	for i := range t.Probes {
		t.Probes[i].File = name(t.Probes[i].File)
	}
	for i := range t.Absent {
		t.Absent[i].Path = name(t.Absent[i].Path)
	}
	if t.Manifest != "" {
		t.Manifest = name(t.Manifest)
	}
}

var pathKinds = map[string]engine.Kind{"file": engine.File, "listing": engine.Listing, "folder": engine.Folder}

var untraceable = map[string]string{
	"plain":   "the plain compiler records no traces",
	"hook":    "this version of Puppet cannot be traced",
	"program": "the compile starts a program that may read it",
	"native":  "the compile loads a library in C that may read it",
}

// inputs returns all that a compile depends on: what the tracer saw, and what it cannot see.
func (e *evaluator) inputs(h *host, t *trace) []engine.Input {
	widest, why := loaded, "it is Ruby code or a setting, which can act on any host"
	if t.Everything != "" {
		widest, why = outside, cmp.Or(untraceable[t.Everything], untraceable["program"])
	}
	inputs := []engine.Input{{Kind: toolsInput}, e.factsInput(h, t.Facts), {Kind: environmentInput},
		{Kind: reachInput, Key: strconv.Itoa(int(widest)), Maybe: true, Why: why}}
	inputs = append(inputs, e.pathInputs(t)...)
	inputs = append(inputs, manifestInputs(h.name, t)...)
	inputs = append(inputs, engine.Input{Kind: providersInput, Key: joinKey(t.Types), Maybe: true,
		Why: "Puppet loads the providers of its resources as it compiles"})
	if len(t.DNS) > 0 {
		inputs = append(inputs, engine.Input{Kind: dnsInput, Key: joinKey(t.DNS)})
	}
	return append(inputs, e.encInputs(h.name)...) // last, since it starts a program
}

func (e *evaluator) pathInputs(t *trace) (inputs []engine.Input) {
	var existing, outer []string
	add := func(kind, name string) {
		switch {
		case name == "":
		case path.IsAbs(name):
			outer = append(outer, kind+" "+name)
		case kind == "exists":
			existing = append(existing, name)
		case pathKinds[kind] != "":
			inputs = append(inputs, engine.Input{Kind: pathKinds[kind], Path: name})
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(t.Paths)) {
		for _, name := range t.Paths[kind] {
			add(kind, name)
		}
	}
	for _, probe := range t.Probes {
		if path.IsAbs(probe.File) {
			add("file", probe.File)
		} else {
			inputs = append(inputs, hieraInput(probe.File, probe.JSON, probe.Keys))
		}
	}
	for _, name := range e.loadedFromOutside(t) {
		add("folder", name)
	}
	return append(inputs,
		engine.Input{Kind: existsInput, Key: joinKey(existing)}, engine.Input{Kind: outerInput, Key: joinKey(outer)})
}

// loadedFromOutside returns the absolute paths that a compile may use past the tracer.
func (e *evaluator) loadedFromOutside(t *trace) (names []string) {
	if t.Everything != "" {
		return e.workspace.outerRoots()
	}
	files := []string{e.settings.HieraConfig, e.settings.Preload, t.Manifest}
	for _, name := range slices.Concat(files, e.settings.RubyLib) {
		if name = remap(path.Clean(name), e.settings.Paths); path.IsAbs(name) {
			names = append(names, name)
		}
	}
	return names
}

func manifestInputs(host string, t *trace) []engine.Input {
	if t.Manifest == "" || path.IsAbs(t.Manifest) {
		return nil
	}
	switch names := t.Nodes; {
	case len(names) > 1:
		return []engine.Input{{Kind: engine.Folder, Path: t.Manifest}}
	case len(names) == 1 && !strings.EqualFold(names[0], host): // its facts give it another name than its file has
		host = names[0]
	}
	return []engine.Input{
		{Kind: nodeBlockInput, Path: t.Manifest, Key: host},
		{Kind: nodeClashInput, Path: t.Manifest, Key: joinKey(t.Namespaces)},
	}
}

// untraced says why no record can stand for a compile: what the network answers may differ next time.
func (e *evaluator) untraced(t *trace) string {
	switch grants := e.setup.Grants; {
	case !grants.Network && !grants.NoSandbox:
		return ""
	case t.Network:
		return "its compile uses the network"
	case t.Everything != "":
		return "its compile runs code that cannot be traced, and that has the network"
	}
	return ""
}

// joinKey makes the key of an input that stands for a set of names.
func joinKey(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), "\x00")
}

func splitKey(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, "\x00")
}
