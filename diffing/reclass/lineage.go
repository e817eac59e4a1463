package reclass

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// A lineage is the classes that a list of includes leads to. Nodes with the
// same list share one, unless a class name holds a reference.
type lineage struct {
	// steps are in merge order. The first mapped of them come from class_mappings.
	steps  []step
	mapped int
	// ends are where the steps of each top-level include end.
	ends         []int
	classes      []string
	applications []string

	personal             bool
	hasExports, hasQuery bool
	// problem ends the walk. With no file, it lies at the node's include number problemAt.
	problem   *engine.Problem
	problemAt int
	// unfinished are the files that were open when the walk ended.
	unfinished []*source

	merged      func() (mapped, own sections)
	classesList func() *value.Value
}

// A step is a class, and the include that first reached it.
type step struct {
	file *source
	// by is nil for the node, whose include number line then is.
	by   *source
	line int
}

// sections are the two trees that a file, or a run of files, gives.
type sections struct{ parameters, exports *node }

type walker struct {
	*inventory
	*lineage
	// preset is what a class name may refer to before any of the node's classes.
	preset func() *node
	// settled is how many steps the node's earlier includes gave; -1 during class_mappings.
	settled int
	*marks
}

// marks are a walk's notes on class names. They are reused, as a fleet may have a walk for each node.
type marks struct {
	done   map[string]bool // false while in progress
	listed map[string]bool
}

var spareMarks = sync.Pool{New: func() any { return &marks{map[string]bool{}, map[string]bool{}} }}

func (m *marks) release() {
	clear(m.done)
	clear(m.listed)
	spareMarks.Put(m)
}

// lineageKey spells two lists of includes: those that class_mappings gives, and the node's own.
func lineageKey(mapped, own []include) string {
	var key strings.Builder
	for _, includes := range [][]include{mapped, own} {
		for _, entry := range includes {
			key.WriteString(entry.name)
			key.WriteByte(0)
		}
		key.WriteByte(1)
	}
	return key.String()
}

// lineageOf returns the lineage that all nodes with a key share. If it is personal, each must walk its own.
func (inv *inventory) lineageOf(key string) *lineage {
	return inv.lineages.Get(key, func() *lineage {
		var lists [2][]include
		lists[0], key = cutIncludes(key)
		lists[1], _ = cutIncludes(key)
		return inv.walk(lists[0], lists[1], func() *node { return emptyDict })
	})
}

func cutIncludes(key string) (includes []include, rest string) {
	list, rest, _ := strings.Cut(key, "\x01")
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == 0 }) {
		includes = append(includes, include{name: name})
	}
	return includes, rest
}

func (inv *inventory) walk(mapped, own []include, preset func() *node) *lineage {
	l := &lineage{}
	w := walker{inventory: inv, lineage: l, preset: preset, settled: -1, marks: spareMarks.Get().(*marks)}
	defer w.release()
	for phase, includes := range [][]include{mapped, own} {
		for i, entry := range includes {
			if phase == 1 {
				w.settled = len(l.steps)
			} else {
				i = -1
			}
			if !w.include(entry.name, nil, i, 0) {
				return l
			}
			l.ends = append(l.ends, len(l.steps))
		}
		w.list(includes)
		if phase == 0 {
			l.mapped = len(l.steps)
		}
	}
	l.merged = sync.OnceValues(func() (sections, sections) {
		return inv.mergeSteps(l, 0, l.mapped), inv.mergeSteps(l, l.mapped, len(l.steps))
	})
	l.classesList = sync.OnceValue(func() *value.Value { return value.NewStrings(l.classes) })
	return l
}

func (w *walker) list(includes []include) {
	for _, entry := range includes {
		if !w.listed[entry.name] {
			w.listed[entry.name], w.lineage.classes = true, append(w.lineage.classes, entry.name)
		}
	}
}

// include adds a class after those it includes. The includer's earlier classes start at step first.
func (w *walker) include(written string, by *source, line, first int) bool {
	fail := func(format string, args ...any) bool {
		w.lineage.problem, w.problemAt = &engine.Problem{Message: fmt.Sprintf(format, args...)}, line
		if by != nil {
			w.lineage.problem.File, w.lineage.problem.Line = by.path, line
		}
		return false
	}
	name := written
	if w.isTemplate(written) {
		var err error
		if name, err = w.expandName(written, by, first); err != nil {
			return fail("the class name `%s` cannot be worked out: %v", written, err)
		}
	}
	if finished, seen := w.done[name]; seen {
		return finished || fail("the class `%s` includes itself", name)
	}
	found, exists := w.inventory.classes[name]
	if !exists && w.ignorable != nil {
		match, err := w.ignorable.Search(name)
		if err != nil {
			return fail("ignore_class_notfound_regexp: %v", err)
		}
		if match != nil {
			return true
		}
	}
	if !exists {
		fail("the class `%s` does not exist", name)
		w.lineage.problem.Origins = w.placesFor(name)
		return false
	}
	file := w.load(sourceKey{name, found, false})
	if file.problem != nil {
		w.lineage.problem, w.unfinished = file.problem, append(w.unfinished, file)
		return false
	}
	w.done[name] = false
	firstStep, firstApplication := len(w.steps), len(w.applications)
	for _, entry := range file.classes {
		if !w.include(entry.name, file, entry.line, firstStep) {
			w.unfinished = append(w.unfinished, file)
			return false
		}
	}
	w.list(file.classes)
	w.applications = addApplications(w.applications, firstApplication, file.applications)
	w.steps, w.done[name] = append(w.steps, step{file, by, line}), true
	w.hasExports, w.hasQuery = w.hasExports || len(file.exports.keys) > 0, w.hasQuery || file.hasQuery
	return true
}

// placesFor returns where a class would be, since deleting it may be what broke a node.
func (inv *inventory) placesFor(class string) []engine.Origin {
	var origins []engine.Origin
	for _, ending := range []string{".yml", ".yaml", "/init.yml", "/init.yaml"} {
		file := inv.ClassesURI + "/" + strings.ReplaceAll(class, ".", "/") + ending
		origins = append(origins, engine.Origin{File: file, Relation: engine.Read})
	}
	return origins
}

// addApplications appends a file's list. Its removals reach only what came in from first on: its own classes.
func addApplications(all []string, first int, own []string) []string {
	// Only a name's last removal counts, so one pass does for any number of them.
	var removedAt map[string]int
	for _, name := range own {
		removed, negated := strings.CutPrefix(name, "~")
		if !negated {
			all = append(all, name)
			continue
		}
		if removedAt == nil {
			removedAt = map[string]int{}
		}
		removedAt[removed] = len(all)
	}
	if removedAt == nil {
		return all
	}
	kept := all[:first]
	for i := first; i < len(all); i++ {
		if i >= removedAt[all[i]] {
			kept = append(kept, all[i])
		}
	}
	return kept
}

func parametersOf(steps []step) []*node {
	trees := make([]*node, len(steps))
	for i, s := range steps {
		trees[i] = s.file.parameters
	}
	return trees
}

// mergeSteps merges one top-level include at a time, so that nodes whose lists
// begin alike, or share an include, share the work and the memory.
func (lib *library) mergeSteps(l *lineage, from, to int) sections {
	key := make([]byte, 0, 4*(to-from))
	for _, s := range l.steps[from:to] {
		key = binary.LittleEndian.AppendUint32(key, s.file.serial)
	}
	return lib.merged.Get(string(key), func() sections {
		if last, _ := slices.BinarySearch(l.ends, to); last > 0 && l.ends[last-1] > from {
			earlier, later := lib.mergeSteps(l, from, l.ends[last-1]), lib.mergeSteps(l, l.ends[last-1], to)
			return sections{merge(earlier.parameters, later.parameters), merge(earlier.exports, later.exports)}
		}
		exports := make([]*node, to-from)
		for i, s := range l.steps[from:to] {
			exports[i] = s.file.exports
		}
		return sections{mergeAll(parametersOf(l.steps[from:to])), mergeAll(exports)}
	})
}
