package html

import (
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// A pageGroup is a section of the outline, the failures of some targets, the effects, or the notes.
type pageGroup struct {
	ID, Tone, Title, Remark string
	// Set is nil for secondary sections, effects and notes. An entry whose targets differ from it names its own.
	Set     *targetSet
	Hosts   []namePart
	Share   string
	Entries []pageEntry
	// Later is set for what the script shows only on request, so that a huge page opens quickly.
	Later bool
}

const (
	// entriesAtOnce is how many groups, and entries of each, are shown at first, and variantsAtOnce
	// how many variants of an entry. views.js has the same numbers.
	entriesAtOnce, variantsAtOnce = 25, 3
	// openLines is about how many lines of diffs are unfolded at first, and openEntryLines how many of one edit.
	openLines, openEntryLines = 200, 40
)

type groupBuilder struct {
	report *report.Report
	fleet  *fleetMap
	causes map[report.Cause]*pageCause
	// edits holds the entries by engine and address.
	edits  map[[2]string][]pageEntry
	ids    map[string]int
	opened int
}

func newGroupBuilder(result *report.Report, fleet *fleetMap) *groupBuilder {
	return &groupBuilder{report: result, fleet: fleet,
		causes: map[report.Cause]*pageCause{}, edits: map[[2]string][]pageEntry{}, ids: map[string]int{}}
}

func (b *groupBuilder) build() []pageGroup {
	var failures, dangers, others, fixed []pageGroup
	for _, group := range outline.FailureGroups(b.report) {
		if group.State == report.Fixed {
			fixed = append(fixed, b.failures(group))
		} else {
			failures = append(failures, b.failures(group))
		}
	}
	for _, s := range outline.Sections(b.report) {
		if s.Weight == outline.Dangerous {
			dangers = append(dangers, b.section(s))
		} else {
			others = append(others, b.section(s))
		}
	}
	groups := slices.Concat(failures, dangers, []pageGroup{b.effects()}, b.addedAndRemoved(), others, fixed, b.notes())
	groups = slices.DeleteFunc(groups, func(group pageGroup) bool { return len(group.Entries) == 0 })
	for i := range groups {
		group := &groups[i]
		group.ID, group.Later = "with-"+group.Entries[0].ID, i >= entriesAtOnce
		if group.Set != nil {
			group.Hosts = b.fleet.nameParts(group.Set.Names, group.ID)
		}
		for n := range group.Entries {
			entry := &group.Entries[n]
			if entry.Later = group.Later || n >= entriesAtOnce; entry.Set != group.Set && entry.Set.Names != "" {
				entry.Hosts = b.fleet.nameParts(entry.Set.Names, entry.ID)
			}
		}
	}
	return groups
}

// stableID comes from what an entry says, so that a link into another run finds the same thing or nothing.
func (b *groupBuilder) stableID(kind string, content ...string) string {
	return b.id(kind + "-" + digest.Of(content...)[:12])
}

// id numbers the second and later uses of a name.
func (b *groupBuilder) id(name string) string {
	b.ids[name]++
	if b.ids[name] > 1 {
		return name + "-" + strconv.Itoa(b.ids[name])
	}
	return name
}

func (b *groupBuilder) failures(failures outline.FailureGroup) pageGroup {
	group := pageGroup{Tone: string(failures.State), Title: outline.FailureLabel(b.report, failures.State)}
	engine := failures.Failures[0].Engine
	for _, failure := range slices.Concat(failures.ByMessage()...) {
		if failure.Engine != engine {
			engine = ""
		}
		entry := pageEntry{
			ID:   b.stableID("failure", group.Tone, failure.Message, failure.File, failure.Key),
			Tone: group.Tone, Words: group.Tone + " failure error", Set: b.fleet.set(failure.Engine, failure.Targets),
			Key: failure.Key, PerHost: failure.PerHost, Open: failure.State != report.Fixed,
			Through: b.through(failure.Engine, failure.Through),
		}
		entry.Text, entry.More, _ = strings.Cut(strings.TrimSpace(failure.Message), "\n")
		if _, at := outline.OtherCauses(failure); at == nil && failure.File != "" {
			entry.At = &pageCause{Place: outline.Place(failure.File, failure.Line)}
		}
		for _, cause := range b.addCauses(&entry, failure.Engine, failure.Blame()) {
			cause.Failures++
		}
		group.Entries = append(group.Entries, entry)
	}
	group.Set = b.fleet.set(engine, failures.Targets)
	return group
}

func (b *groupBuilder) effects() pageGroup {
	group := pageGroup{Tone: "warning", Title: "When it is applied"}
	for _, effect := range b.report.Effects {
		group.Entries = append(group.Entries, b.effect(effect))
	}
	return group
}

// addedAndRemoved names the targets that the change removes or adds, which may have no edits to show.
func (b *groupBuilder) addedAndRemoved() []pageGroup {
	var groups []pageGroup
	targets := slices.Concat(outline.InState(b.report, report.Removed), outline.InState(b.report, report.Added))
	alike := func(t report.Target) string { return string(t.State) + t.Engine }
	for _, same := range outline.GroupInOrder(targets, alike) {
		state, set := string(same[0].State), b.fleet.set(same[0].Engine, outline.TargetNames(same))
		summary := outline.NewRow(b.report, same)
		with := words.Agree(len(same), "with ", "each with ")
		text := outline.Capitalised(state) + " by the change, " + with + summary.Detail
		entries := []pageEntry{{ID: b.id(state), Text: text, Set: set}}
		groups = append(groups, pageGroup{Tone: state, Title: outline.Capitalised(state), Set: set, Entries: entries})
	}
	return groups
}

func (b *groupBuilder) section(s outline.Section) pageGroup {
	var group pageGroup
	first := s.Edits[0]
	switch {
	case s.Targets == nil:
		group.Title, group.Remark = s.Title, s.Remark
	case s.Weight == outline.Dangerous:
		var parts []string
		for _, same := range outline.GroupInOrder(s.Edits, outline.Verb) {
			parts = append(parts, string(same[0].Action)+"s "+outline.CountEdits(same))
		}
		group.Tone, group.Title = "danger", outline.Capitalised(strings.Join(parts, ", "))
	}
	if s.Targets != nil {
		group.Set, group.Share = b.fleet.set(first.Engine, s.Targets), s.Share
	}
	for _, series := range outline.SeriesOf(slices.Concat(s.Edits, s.PassThrough)) {
		entry, lines := b.series(series), height(series.Edit)
		for _, member := range series.Members[min(len(series.Members), 1):min(len(series.Members), variantsAtOnce)] {
			lines += height(member)
		}
		fits := b.opened == 0 && lines <= openLines || b.opened+lines <= openLines && lines <= openEntryLines
		entry.Open = fits && s.Weight != outline.Minor && !series.PassThrough
		if entry.Open {
			b.opened += lines
		}
		group.Entries = append(group.Entries, entry)
	}
	return group
}

// height is about how many lines an open edit takes.
func height(edit report.Edit) int {
	const frame, wide = 3, 120
	lines := frame
	for _, field := range edit.Fields {
		lines += len(field.Diff) + len(strings.Join(field.Lines(), ""))/wide
	}
	return lines
}

// notes repeats those below the verdict, so that each target's own view has them, and adds the routine ones.
func (b *groupBuilder) notes() []pageGroup {
	pressing, routine := pageGroup{Title: "Notes"}, pageGroup{}
	for i, note := range b.report.Notes {
		entry := pageEntry{ID: b.stableID("note", note.Text), Text: note.Text, Set: b.fleet.set("", note.Targets)}
		switch {
		case outline.IsRoutine(b.report, note):
			routine.Entries = append(routine.Entries, entry)
		case i >= outline.MaxListed || len(note.Targets) > 0 && len(b.report.Targets) > 1:
			pressing.Entries = append(pressing.Entries, entry)
		}
	}
	routine.Title = outline.RoutineTitle(len(routine.Entries))
	return []pageGroup{pressing, routine}
}
