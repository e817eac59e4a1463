package outline

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/words"
)

// A Series is the edits that one item gets, where it has too many different values to tell one by one.
// A new port in an address that each host has for itself is such a series.
type Series struct {
	// Edit has the first member's diff, and the targets and causes of all.
	report.Edit
	// Members is empty for an edit that stands alone.
	Members []report.Edit
	// Alike is set if the same words go and come in each member. Gist has them if they are few: "3001 → 4001".
	Alike bool
	Gist  string
}

// SeriesOf gathers edits into series. Those that are alike make one of their own, so that an odd one stands out.
func SeriesOf(edits []report.Edit) []Series {
	keys, changes := seriesKeys(edits)
	members := map[string][]report.Edit{}
	for i, key := range keys {
		members[key] = append(members[key], edits[i])
	}
	var all []Series
	told := map[string]bool{}
	for i, key := range keys {
		switch edit := edits[i]; {
		case len(members[key]) <= maxVariants || len(edit.Resources) > 0:
			all = append(all, Series{Edit: edit})
		case !told[key]:
			blame := blameOf(members[key])
			edit.ID = digest.Of(key)[:12]
			edit.Targets, edit.Causes, edit.Reach = blame.Targets, blame.Causes, blame.Reach
			all = append(all, Series{edit, members[key], changes[i].key != "", changes[i].gist})
			told[key] = true
		}
	}
	return all
}

// seriesKeys returns a key for each edit: its item, and its change if many edits of that item share it.
// The other edits get no change.
func seriesKeys(edits []report.Edit) (keys []string, changes []wordChange) {
	keys, changes = make([]string, len(edits)), make([]wordChange, len(edits))
	perItem, perChange := map[string]int{}, map[string]int{}
	for i, edit := range edits {
		keys[i] = itemKey(edit)
		perItem[keys[i]]++
	}
	for i, edit := range edits {
		if perItem[keys[i]] > maxVariants {
			changes[i] = changeOf(edit)
			perChange[keys[i]+changes[i].key]++
		}
	}
	for i := range edits {
		if perChange[keys[i]+changes[i].key] <= maxVariants {
			changes[i] = wordChange{}
		}
		keys[i] += changes[i].key
	}
	return keys, changes
}

// itemKey is equal for edits that differ only in their diffs, targets and causes.
func itemKey(e report.Edit) string {
	return fmt.Sprintf("%q %t %t %q %q",
		[]string{e.Engine, string(e.Action), string(e.Attribution), e.Address, e.Cosmetic, e.Neighbour},
		e.PerHost, e.PassThrough, e.Hints, e.Through)
}

// A wordChange is the words that an edit removes and adds. Its key is empty if the diff may not show them all.
type wordChange struct{ key, gist string }

func changeOf(edit report.Edit) wordChange {
	const longLine, shortGist = 1000, 40
	var parts, gists []string
	for _, field := range edit.Fields {
		sides := map[report.Op][]string{}
		for _, line := range field.Diff {
			if line.Op == report.Remark || len(line.Text) > longLine {
				return wordChange{}
			}
			if !line.Unchanged() {
				sides[line.Op] = append(sides[line.Op], align.Words(line.Text+"\n")...)
			}
		}
		old, current := sides[report.Minus], sides[report.Plus]
		for _, h := range align.Hunks(old, current) {
			removed, added := strings.Join(old[h.Start:h.End], ""), strings.Join(current[h.ReplStart:h.ReplEnd], "")
			parts = append(parts, field.Path, removed, added)
			gists = append(gists, removed+" → "+added)
		}
	}
	if len(parts) == 0 {
		return wordChange{}
	}
	change := wordChange{key: fmt.Sprintf("%q", parts)}
	replaces := parts[1] != "" && parts[2] != "" && !strings.Contains(gists[0], "\n")
	if replaces && len(slices.Compact(gists)) == 1 && len(gists[0]) <= shortGist {
		change.gist = gists[0]
	}
	return change
}

// Abridged returns the section with one example for each series of edits that are alike.
func (s Section) Abridged(result *report.Report) Section {
	edits, passing := examples(result, s.Edits), examples(result, s.PassThrough)
	if len(edits)+len(passing) == len(s.Edits)+len(s.PassThrough) {
		return s
	}
	s.Edits, s.PassThrough, s.abridged = edits, passing, true
	s.Variants = []Variant{{Edits: edits}}
	if s.Targets != nil {
		s.Variants = variantsOf(edits)
	}
	return s
}

func examples(result *report.Report, edits []report.Edit) (shown []report.Edit) {
	for _, series := range SeriesOf(edits) {
		switch {
		case series.Alike:
			first := series.Members[0].Targets
			others := words.Count(len(series.Targets)-len(first), "other "+result.Engine(series.Engine).Noun)
			remark := fmt.Sprintf("this is the value on `%s`; %s have the same change in %s",
				first[0], others, words.Count(len(series.Members)-1, "other value"))
			series.Hints = append(slices.Clip(series.Hints), remark)
			shown = append(shown, series.Edit)
		case series.Members != nil:
			shown = append(shown, series.Members...)
		default:
			shown = append(shown, series.Edit)
		}
	}
	return shown
}
