package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// A pageGroup is a section of the outline, the failures of some targets, or the notes.
type pageGroup struct {
	ID, Tone, Title, Remark string
	// Set is nil for edits that are set aside, and for notes. An entry with other targets names its own.
	Set     *targetSet
	Entries []pageEntry
	// Later is set for what the script shows only on request, so that a huge page opens quickly.
	Later bool
}

// A pageEntry is one collapsible edit, failure or note.
type pageEntry struct {
	ID, Tone, Label string
	// Action is what the filter knows an edit by.
	Action string
	// An edit has an Address and a Gist; the others have a Text and perhaps More lines.
	Address, Gist  string
	Text, More     string
	Tags           []pageTag
	Remarks, Hints []string
	Fields         []pageField
	Resources      []pageResource
	Set            *targetSet
	// Key and At are where a failure shows.
	Key    string
	At     *pageCause
	Causes []*pageCause

	OwnTargets, PerHost, Open, Later bool
}

type pageTag struct{ Tone, Text string }

type pageField struct {
	report.Field
	Lines []diffLine
}

type pageResource struct {
	report.Location
	Position int
}

// A pageCause is a changed place, with the sum of what it does.
type pageCause struct {
	Place, URL      string
	Removed         bool
	Edits, Failures int

	targets map[*targetSet]bool
}

// Key is what the page's address knows a cause by.
func (c *pageCause) Key() string {
	if c.Removed {
		return c.Place + " (removed)"
	}
	return c.Place
}

// Targets counts the targets that the place has an effect on.
func (c *pageCause) Targets() int {
	positions := map[int]bool{}
	for set := range c.targets {
		for _, position := range set.positions {
			positions[position] = true
		}
	}
	return len(positions)
}

const (
	// entriesAtOnce is how many groups, and entries of each, are shown at first. views.js has the same number.
	entriesAtOnce = 25
	// openLines is about how many lines of diffs are unfolded at first, and openEntryLines how many of one edit.
	openLines, openEntryLines = 200, 40
)

type groupBuilder struct {
	report *report.Report
	fleet  *fleetMap
	causes map[report.Cause]*pageCause
	listed []*pageCause
	ids    map[string]int
	opened int
}

func (b *groupBuilder) build() ([]pageGroup, []*pageCause) {
	var groups, mended []pageGroup
	for _, failures := range failureGroups(b.report) {
		if failures.state == report.Fixed {
			mended = append(mended, b.failures(failures))
		} else {
			groups = append(groups, b.failures(failures))
		}
	}
	all := sections(b.report)
	dangers := 0
	for _, s := range all {
		if groups = append(groups, b.section(s)); s.weight == dangerous {
			dangers++
		}
	}
	groups = slices.Insert(groups, len(groups)-len(all)+dangers, b.comingAndGoing()...)
	groups = append(groups, mended...)
	if notes := b.notes(); len(notes.Entries) > 0 {
		groups = append(groups, notes)
	}
	for i := range groups {
		group := &groups[i]
		group.ID, group.Later = b.id("group"), i >= entriesAtOnce
		for n := range group.Entries {
			entry := &group.Entries[n]
			entry.OwnTargets, entry.Later = entry.Set != group.Set, group.Later || n >= entriesAtOnce
		}
	}
	return groups, b.listed
}

// id numbers the second and later uses of a name.
func (b *groupBuilder) id(name string) string {
	if b.ids[name]++; b.ids[name] > 1 {
		return name + "-" + strconv.Itoa(b.ids[name])
	}
	return name
}

func (b *groupBuilder) failures(failures failureGroup) pageGroup {
	group := pageGroup{Tone: string(failures.state), Title: failureLabels[failures.state]}
	engine := failures.failures[0].Engine
	for _, failure := range slices.Concat(failures.byMessage()...) {
		if failure.Engine != engine {
			engine = ""
		}
		entry := pageEntry{ID: b.id("failure"), Tone: group.Tone, Set: b.fleet.set(failure.Engine, failure.Targets),
			Key: failure.Key, PerHost: failure.PerHost, Open: failure.State != report.Fixed}
		entry.Text, entry.More, _ = strings.Cut(strings.TrimSpace(failure.Message), "\n")
		if _, at := otherCauses(failure); at == nil && failure.File != "" {
			entry.At = &pageCause{Place: place(failure.File, failure.Line)}
		}
		for _, cause := range b.addCauses(&entry, failure.Causes) {
			cause.Failures++
		}
		group.Entries = append(group.Entries, entry)
	}
	group.Set = b.fleet.set(engine, failures.targets)
	return group
}

// comingAndGoing names the targets that the change removes or adds, which may have no edits to show.
func (b *groupBuilder) comingAndGoing() []pageGroup {
	var groups []pageGroup
	targets := slices.Concat(inState(b.report, report.Removed), inState(b.report, report.Added))
	for _, same := range groupInOrder(targets, func(t report.Target) string { return string(t.State) + t.Engine }) {
		state, set := string(same[0].State), b.fleet.set(same[0].Engine, targetNames(same))
		summary := row{targets: same}
		summary.describe(b.report)
		text := capitalised(state) + " by the change, " + words.Agree(len(same), "with ", "each with ") + summary.detail
		groups = append(groups, pageGroup{Tone: state, Title: capitalised(state), Set: set, Entries: []pageEntry{{ID: b.id(state), Text: text, Set: set}}})
	}
	return groups
}

var asideRemarks = []string{
	"The values differ, but probably not in meaning.",
	"The target branch plans these too, with or without this change.",
	"The real objects no longer match the state.",
	"These differ between two evaluations of the same code.",
}

func (b *groupBuilder) section(s section) pageGroup {
	var group pageGroup
	first := s.edits[0]
	switch {
	case s.targets == nil:
		group.Title, group.Remark = s.title, asideRemarks[max(aside(first), 0)]
	case s.weight == dangerous:
		group.Tone, group.Title = "danger", capitalised(string(first.Action))+"s "+countEdits(s.edits)
	}
	if s.targets != nil {
		group.Set = b.fleet.set(first.Engine, s.targets)
	}
	for _, edit := range slices.Concat(s.edits, s.carriers) {
		entry := b.edit(edit)
		lines := 3
		for _, field := range edit.Fields {
			lines += len(field.Diff) + len(strings.Join(field.Diff, ""))/120
		}
		fits := b.opened == 0 && lines <= openLines || b.opened+lines <= openLines && lines <= openEntryLines
		if entry.Open = fits && s.weight != minor && !edit.PassThrough; entry.Open {
			b.opened += lines
		}
		group.Entries = append(group.Entries, entry)
	}
	return group
}

func (b *groupBuilder) edit(edit report.Edit) pageEntry {
	entry := pageEntry{ID: b.id("edit-" + edit.ID), Tone: filterValue(edit), Label: string(edit.Action), Action: filterValue(edit),
		Address: edit.Address, Gist: gist(edit.Fields), Set: b.fleet.set(edit.Engine, edit.Targets), PerHost: edit.PerHost, Hints: edit.Hints}
	explain := func(applies bool, tone, tag, remark string) {
		if applies && tag != "" {
			entry.Tags = append(entry.Tags, pageTag{tone, tag})
		}
		if applies && remark != "" {
			entry.Remarks = append(entry.Remarks, remark)
		}
	}
	explain(len(edit.Resources) > 1, "plain others", "and "+words.Number(len(edit.Resources)-1)+" more", "")
	explain(edit.Destroys && edit.Attribution.ByChange(), "danger", "destroys", "")
	explain(edit.Destroys && edit.Attribution == report.Pending, "warning", "destroys", "")
	explain(edit.Attribution == report.Altered, "warning", "alters what is pending", "The target branch plans something else here; this is what the change makes of it.")
	explain(edit.Attribution == report.Resolved, "fixed", "no longer planned", "The target branch plans this; with the change, it no longer happens.")
	explain(edit.PassThrough, "plain", "passes values on", "")
	explain(edit.PerHost, "plain", "with each one's own name", "")
	explain(edit.Cosmetic != "", "", "", "Likely cosmetic: "+edit.Cosmetic)
	for _, field := range edit.Fields {
		entry.Fields = append(entry.Fields, pageField{field, markWords(field.Diff)})
	}
	if len(edit.Resources) > 1 {
		for _, at := range edit.Resources {
			entry.Resources = append(entry.Resources, pageResource{at, b.fleet.positions[targetKey{edit.Engine, at.Target}]})
		}
	}
	for _, cause := range b.addCauses(&entry, edit.Causes) {
		cause.Edits++
	}
	return entry
}

// gist is what a folded edit shows of itself: a forcing or only field, or else the fields' names.
func gist(fields []report.Field) string {
	const maxGist = 90
	if i := slices.IndexFunc(fields, func(f report.Field) bool { return f.Forces }); i >= 0 {
		fields = fields[i : i+1]
	}
	if len(fields) != 1 {
		var paths []string
		for _, field := range fields[:min(len(fields), maxGist)] {
			paths = append(paths, field.Path)
		}
		return clip(strings.Join(paths, ", "), maxGist)
	}
	field, signs := fields[0], map[byte]int{}
	for _, text := range field.Diff {
		signs[(text + " ")[0]]++
	}
	summary := fmt.Sprintf("+%d −%d", signs['+'], signs['-'])
	if len(field.Diff) == 1 && field.Diff[0] != "" {
		summary = field.Diff[0][1:]
	}
	summary = cmp.Or(strings.Replace(field.Summary, " -> ", " → ", 1), summary)
	return clip(strings.TrimSpace(field.Path+" "+summary), maxGist)
}

func (b *groupBuilder) addCauses(entry *pageEntry, causes []report.Cause) []*pageCause {
	for _, cause := range causes {
		if b.causes[cause] == nil {
			b.causes[cause] = &pageCause{Place: words.Printable(place(cause.File, cause.Line)), URL: causeURL(b.report.Change, cause),
				Removed: cause.Removed, targets: map[*targetSet]bool{}}
			b.listed = append(b.listed, b.causes[cause])
		}
		b.causes[cause].targets[entry.Set] = true
		entry.Causes = append(entry.Causes, b.causes[cause])
	}
	return entry.Causes
}

// notes gathers those about some targets; the rest stand beside the verdict.
func (b *groupBuilder) notes() pageGroup {
	group := pageGroup{Title: "Notes"}
	for _, note := range b.report.Notes {
		if len(note.Targets) > 0 {
			group.Entries = append(group.Entries, pageEntry{ID: b.id("note"), Text: note.Text, Set: b.fleet.set("", note.Targets)})
		}
	}
	return group
}
