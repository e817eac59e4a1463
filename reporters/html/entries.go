package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// A pageEntry is one collapsible edit, effect, failure or note.
type pageEntry struct {
	ID, Tone, Label string
	// Actions are the values of the action filter that select the entry.
	Actions []string
	// Words are what a search finds it by, beside its text.
	Words string
	// An edit or effect has an Address and a Summary; the others have a Text and perhaps More lines.
	Address, Summary string
	Text, More       string
	Tags             []pageTag
	Remarks, Hints   []string
	Fields           []pageField
	Resources        []pageResource
	// Variants take the place of Fields in a series of edits.
	Variants []pageVariant
	Set      *targetSet
	// Hosts are those of Set, if the group has others too. Through says which other targets the entry comes by.
	Hosts, Through []namePart
	// Key and At are where a failure shows.
	Key    string
	At     *pageCause
	Causes []entryCause
	// By are the edits that set an effect off.
	By []pageTrigger

	IsEdit, Planned, PerHost, Open, Later bool
}

type pageTag struct{ Tone, Text string }

type pageField struct {
	report.Field
	// WholeLines are those of Lines that are shortened, as they really are.
	Lines, WholeLines []diffLine
}

// A pageVariant is one edit of a series.
type pageVariant struct {
	ID     string
	Set    *targetSet
	Hosts  []namePart
	Fields []pageField
	Later  bool
}

// An entryCause has a Set if it reached only those of the entry's targets.
type entryCause struct {
	*pageCause
	Set *targetSet
}

// A pageTrigger has the ID of an edit's entry, if there is one.
type pageTrigger struct{ Address, ID string }

type pageResource struct {
	report.Location
	Position int
}

func (b *groupBuilder) edit(edit report.Edit) pageEntry {
	entry := pageEntry{
		ID:      b.id("edit-" + edit.ID),
		Tone:    filterValues(edit)[0],
		Label:   string(edit.Action),
		Actions: filterValues(edit),
		Words:   outline.Verb(edit) + " " + string(edit.Attribution),
		IsEdit:  true,
		Planned: len(edit.Resources) > 0,
		Through: b.through(edit.Engine, edit.Through),
		Address: edit.Address,
		Summary: summarise(edit.Fields),
		Fields:  pageFields(edit),
		Set:     b.fleet.set(edit.Engine, edit.Targets),
		PerHost: edit.PerHost,
		Hints:   outline.Hints(edit),
	}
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
	explain(edit.Attribution == report.Altered, "warning", "alters what is pending",
		"The target branch plans something else here; this is what the change makes of it.")
	explain(edit.Attribution == report.Resolved, "fixed", "no longer planned",
		"The target branch plans this; with the change, it no longer happens.")
	explain(edit.Attribution == report.Distinct, "plain", "new, against "+words.Printable(edit.Neighbour),
		"The host is new. This is how it differs from the most similar one.")
	explain(edit.PassThrough, "plain", "passes values on", "")
	explain(edit.PerHost, "plain", "with each one's own name", "")
	explain(edit.Cosmetic != "", "", "", "Likely cosmetic: "+edit.Cosmetic)
	if len(edit.Resources) > 1 {
		for _, at := range edit.Resources {
			position := b.fleet.positions[targetKey{edit.Engine, at.Target}]
			entry.Resources = append(entry.Resources, pageResource{at, position})
		}
	}
	for _, cause := range b.addCauses(&entry, edit.Engine, edit.Blame()) {
		cause.Edits++
	}
	key := [2]string{edit.Engine, edit.Address}
	b.edits[key] = append(b.edits[key], entry)
	return entry
}

// series is one entry for all the edits of a series.
func (b *groupBuilder) series(series outline.Series) pageEntry {
	entry := b.edit(series.Edit)
	if series.Members == nil {
		return entry
	}
	entry.Summary, entry.Fields = series.Gist, nil
	entry.Tags = append(entry.Tags, pageTag{"plain variants", words.Count(len(series.Members), "variant")})
	for i, edit := range series.Members {
		id, set := b.id("edit-"+edit.ID), b.fleet.set(edit.Engine, edit.Targets)
		hosts := b.fleet.nameParts(words.Hosts(edit.Targets, 1), id)
		entry.Variants = append(entry.Variants, pageVariant{id, set, hosts, pageFields(edit), i >= variantsAtOnce})
	}
	return entry
}

func pageFields(edit report.Edit) (fields []pageField) {
	for _, field := range edit.Fields {
		fields = append(fields, pageField{field, markWords(field.Diff), markWords(wholeLines(field))})
	}
	return fields
}

func wholeLines(field report.Field) (lines []report.Line) {
	for _, whole := range field.Whole {
		if whole.Index >= 0 && whole.Index < len(field.Diff) {
			lines = append(lines, report.Line{Op: field.Diff[whole.Index].Op, Text: whole.Text})
		}
	}
	return lines
}

func (b *groupBuilder) effect(effect report.Effect) pageEntry {
	action := strings.ToLower(outline.EffectVerb(effect.Kind))
	entry := pageEntry{
		ID: b.stableID(string(effect.Kind), effect.Engine, effect.Address), Tone: action, Label: action,
		Actions: []string{action}, Address: effect.Address, Set: b.fleet.set(effect.Engine, effect.Targets),
		Through: b.through(effect.Engine, effect.Through), PerHost: effect.PerHost,
	}
	for _, address := range effect.By[:min(len(effect.By), entriesAtOnce)] {
		trigger := pageTrigger{Address: address}
		candidates := b.edits[[2]string{effect.Engine, address}]
		if i := slices.IndexFunc(candidates, func(edit pageEntry) bool { return edit.Set.meets(entry.Set) }); i >= 0 {
			trigger.ID = candidates[i].ID
		}
		entry.By = append(entry.By, trigger)
	}
	if len(effect.Through) > 0 {
		entry.Summary = outline.WithoutTicks(outline.Through(b.report.Engine(effect.Engine), effect.Through))
	} else if len(effect.By) > 0 && effect.By[0] != effect.Address {
		entry.Summary = "for " + outline.WithoutTicks(words.Names(effect.By, 1))
	}
	b.addCauses(&entry, effect.Engine, effect.Blame())
	return entry
}

func (b *groupBuilder) through(engine string, targets []string) []namePart {
	if len(targets) == 0 {
		return nil
	}
	return b.fleet.nameParts(strings.TrimPrefix(outline.Through(b.report.Engine(engine), targets), "through "), "")
}

// summarise returns what a collapsed edit shows: the field that forces a replacement,
// its only field, or else the names of its fields.
func summarise(fields []report.Field) string {
	const maxLength = 90
	isContent := func(line report.Line) bool { return line.Op != report.Remark }
	onlyRemarks := func(f report.Field) bool { return f.Path == "" && !slices.ContainsFunc(f.Diff, isContent) }
	if len(fields) > 1 {
		fields = slices.DeleteFunc(slices.Clone(fields), onlyRemarks)
	}
	if i := slices.IndexFunc(fields, func(f report.Field) bool { return f.Forces }); i >= 0 {
		fields = fields[i : i+1]
	}
	if len(fields) != 1 {
		var paths []string
		for _, field := range fields[:min(len(fields), maxLength)] {
			if field.Path != "" {
				paths = append(paths, field.Path)
			}
		}
		return outline.Clip(strings.Join(paths, ", "), maxLength)
	}
	field, signs := fields[0], map[report.Op]int{}
	for _, line := range field.Diff {
		signs[line.Op]++
	}
	summary := fmt.Sprintf("+%d −%d", signs[report.Plus], signs[report.Minus])
	if len(field.Diff) == 1 {
		summary = field.Diff[0].Shown()
	}
	summary = cmp.Or(strings.Replace(field.Summary, " -> ", " → ", 1), summary)
	return outline.Clip(strings.TrimSpace(field.Path+" "+summary), maxLength)
}

func (b *groupBuilder) addCauses(entry *pageEntry, engine string, blame report.Blame) []entryCause {
	reached := map[report.Cause][]string{}
	for _, part := range blame.Reach {
		reached[part.Cause] = part.Targets
	}
	for _, cause := range blame.Causes {
		if b.causes[cause] == nil {
			b.causes[cause] = newPageCause(b.report.Change, cause)
		}
		own := entryCause{pageCause: b.causes[cause]}
		if targets := reached[cause]; targets != nil && len(targets) < len(blame.Targets) {
			own.Set = b.fleet.set(engine, targets)
		}
		own.targets[cmp.Or(own.Set, entry.Set)] = true
		entry.Causes = append(entry.Causes, own)
	}
	return entry.Causes
}
