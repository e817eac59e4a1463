package html

import (
	"cmp"
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// A fleetMap lays the targets out as cells. The page knows a target by the position of its cell.
type fleetMap struct {
	Size           string
	Engines        []mapEngine
	States, Fleets []pageChip
	// Levels and Destroys say which parts of the legend are needed.
	Levels, Destroys bool
	Data             pageData

	report    *report.Report
	positions map[targetKey]int
	sets      map[string]*targetSet
	names     map[string]bool
}

type targetKey struct{ engine, name string }

type mapEngine struct {
	// Title is the name, after that of the fleet if there are several.
	Name, Title string
	Kinds       []mapKind
}

type mapKind struct {
	Name     string
	Affected int
	Cells    []mapCell

	targets []report.Target
}

type mapCell struct{ Class, Name, Outcome string }

// maxKinds is how many kinds an engine's map may have before those of one target share a block.
const maxKinds = 40

// mapSizes are the styles of ever larger fleets, so that a map fits about one screen.
var mapSizes = []string{"named", "small", "medium", "large", "huge"}

func newFleetMap(result *report.Report) *fleetMap {
	size, _ := slices.BinarySearch([]int{16, 120, 800, 2500}, len(result.Targets))
	m := &fleetMap{Size: mapSizes[size], report: result, positions: map[targetKey]int{}, sets: map[string]*targetSet{},
		names: map[string]bool{},
		Data:  pageData{Names: []string{}, Sets: [][]int{}}}
	m.Data.Noun, m.Data.ChangedLabel = result.Noun(result.Targets), outline.ChangedLabel(result)
	destroying := map[targetKey]bool{}
	for _, edit := range result.Edits {
		if edit.Destroys && edit.Attribution.ByChange() {
			for _, name := range edit.Targets {
				destroying[targetKey{edit.Engine, name}], m.Destroys = true, true
			}
		}
	}
	worstFirst := func(a, b report.Target) int {
		rank := func(t report.Target) int { return targetRank(t, destroying[targetKey{t.Engine, t.Name}]) }
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(fillLevel(b), fillLevel(a)))
	}
	targets := slices.Clone(result.Targets)
	slices.SortStableFunc(targets, worstFirst)
	for _, ofEngine := range outline.GroupInOrder(targets, mapTitle) {
		engine := mapEngine{Name: ofEngine[0].Engine, Title: mapTitle(ofEngine[0]), Kinds: kindsOf(ofEngine)}
		for i := range engine.Kinds {
			for _, target := range engine.Kinds[i].targets {
				cell := m.add(target, destroying[targetKey{target.Engine, target.Name}])
				engine.Kinds[i].Cells = append(engine.Kinds[i].Cells, cell)
			}
		}
		m.Engines = append(m.Engines, engine)
	}
	for _, same := range outline.GroupInOrder(targets, func(t report.Target) string { return string(t.State) }) {
		state := same[0].State
		m.States = append(m.States,
			pageChip{Value: string(state), Label: outline.StateWord(result, state), Count: len(same)})
	}
	if fleets := outline.GroupInOrder(targets, func(t report.Target) string { return t.Fleet }); len(fleets) > 1 {
		for _, same := range fleets {
			m.Fleets = append(m.Fleets, pageChip{Value: words.Printable(same[0].Fleet), Count: len(same)})
		}
	}
	return m
}

func mapTitle(target report.Target) string {
	if target.Fleet == "" {
		return target.Engine
	}
	return target.Fleet + " (" + target.Engine + ")"
}

// targetRank puts a target on which something is destroyed before the others of its state.
func targetRank(target report.Target, destroys bool) int {
	if destroys {
		return 2 * rankIn(outline.StateOrder, target.State)
	}
	return 2*rankIn(outline.StateOrder, target.State) + 1
}

func kindsOf(targets []report.Target) []mapKind {
	kindOf := func(t report.Target) string { return cmp.Or(t.Kind, t.Name) }
	sizes := map[string]int{}
	for _, target := range targets {
		sizes[kindOf(target)]++
	}
	label := func(t report.Target) string {
		if len(sizes) > maxKinds && sizes[kindOf(t)] == 1 {
			return "one of a kind"
		}
		return kindOf(t)
	}
	var kinds []mapKind
	for _, members := range outline.GroupInOrder(targets, label) {
		kind := mapKind{Name: label(members[0]), targets: members}
		for _, target := range members {
			if target.State.Affected() {
				kind.Affected++
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// fillLevel is 1 to 4 for a changed target, by powers of ten, since most real changes are far below 1%.
func fillLevel(target report.Target) int {
	if target.State != report.Changed {
		return 0
	}
	level, _ := slices.BinarySearch([]float64{0.1, 1, 10}, target.Percent)
	return level + 1
}

// add gives a target the next position.
func (m *fleetMap) add(target report.Target, destroys bool) mapCell {
	m.positions[targetKey{target.Engine, target.Name}] = len(m.Data.Names)
	name, outcome := words.Printable(target.Name), outcomeOf(m.report, target, destroys)
	m.names[name], m.Levels = true, m.Levels || fillLevel(target) > 0
	m.Data.Names = append(m.Data.Names, name)
	m.Data.Sorts.add(sortOf(m.report, target))
	m.Data.Outcomes.add(outcome)
	m.Data.Selections.add(selectionOf(target))
	return mapCell{outcome.Cell, name, cmp.Or(outcome.Share, outcome.StateWord)}
}
