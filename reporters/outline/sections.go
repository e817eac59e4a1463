package outline

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Weight orders sections by how much a reviewer needs them.
type Weight uint8

// The weights, the most needed first.
const (
	Dangerous Weight = iota
	Ordinary
	Minor
)

// A Section is one collapsible block: the change's edits on one set of targets,
// or all the edits of a secondary kind, such as drift.
type Section struct {
	Weight Weight
	Title  string
	// Remark explains a secondary section.
	Remark string
	// Targets is nil where the edits differ in theirs, and each names its own.
	Targets []string
	Edits   []report.Edit
	// PassThrough are the edits to classes and defined types that only pass values on to Edits.
	PassThrough []report.Edit
}

// isDangerous reports whether the change destroys something, or stops managing it.
func isDangerous(edit report.Edit) bool {
	forgets := edit.Action == report.Forget && edit.Attribution != report.Resolved
	return edit.Attribution.ByChange() && (edit.Destroys || forgets)
}

// secondaryKinds are the kinds of edit that are listed after the change's own, each in one section.
var secondaryKinds = []struct{ title, remark string }{
	{"Likely cosmetic", "The values differ, but probably not in meaning."},
	{"Already pending on the target branch", "The target branch plans these too, with or without this change."},
	{"Changed outside the code (drift)", "The real objects no longer match the state."},
	{"Unstable, so not blamed on this change", "These differ between two evaluations of the same code."},
}

// secondaryIndex returns the index of an edit's kind in secondaryKinds, or -1.
func secondaryIndex(edit report.Edit) int {
	if edit.Attribution.ByChange() && edit.Cosmetic == "" || edit.Attribution == report.Distinct {
		return -1
	}
	return 1 + slices.Index([]report.Attribution{report.Pending, report.Drift, report.Unstable}, edit.Attribution)
}

// Sections groups a report's edits, the worst first.
func Sections(result *report.Report) []Section {
	var all []Section
	secondary := make([]Section, len(secondaryKinds))
	index := map[string]int{}
	for _, edit := range result.Edits {
		if i := secondaryIndex(edit); i >= 0 {
			secondary[i].Edits = append(secondary[i].Edits, edit)
			continue
		}
		key, w := edit.Engine+"\x00"+strings.Join(edit.Targets, "\x00"), Ordinary
		if isDangerous(edit) {
			key, w = key+"\x01"+string(edit.Action), Dangerous
		} else if edit.Attribution == report.Resolved {
			key += "\x02"
		} else if edit.Attribution == report.Distinct {
			key += "\x03" + edit.Neighbour
		}
		if _, seen := index[key]; !seen {
			index[key] = len(all)
			all = append(all, Section{Weight: w, Targets: edit.Targets})
		}
		if s := &all[index[key]]; edit.PassThrough && len(s.Edits) > 0 && !s.Edits[0].PassThrough {
			s.PassThrough = append(s.PassThrough, edit)
		} else {
			s.Edits = append(s.Edits, edit)
		}
	}
	for i := range all {
		all[i].Title = all[i].title(result)
		if all[i].Edits[0].PassThrough {
			all[i].Weight = Minor
		}
	}
	for i, s := range secondary {
		if len(s.Edits) > 0 {
			s.Weight = Minor
			s.Title = secondaryKinds[i].title + ": " + CountEdits(s.Edits)
			s.Remark = secondaryKinds[i].remark
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Section) int { return int(a.Weight) - int(b.Weight) })
	return all
}

// CountEdits counts planned resources, or else edits.
func CountEdits(edits []report.Edit) string {
	resources := map[report.Location]bool{}
	for _, edit := range edits {
		for _, at := range edit.Resources {
			if !strings.HasPrefix(at.Address, "output.") && !strings.HasPrefix(at.Address, "action.") {
				resources[at] = true
			}
		}
	}
	if len(resources) > 0 {
		return words.Count(len(resources), "resource")
	}
	return words.Count(len(edits), "edit")
}

func (s Section) title(result *report.Report) string {
	engine := result.Engine(s.Edits[0].Engine)
	where := words.Count(len(s.Targets), engine.Noun)
	if len(s.Targets) == 1 {
		where = words.Names(s.Targets, 1)
	}
	if neighbour := s.Edits[0].Neighbour; neighbour != "" {
		return where + words.Agree(len(s.Targets), " is new, and differs", " are new, and differ") +
			" from `" + neighbour + "` in " + words.Count(len(s.Edits), engine.Unit)
	}
	var subjects []string
	seen := map[string]bool{}
	for _, edit := range s.Edits {
		subject := edit.Address
		repeatedUpdate := len(edit.Resources) > 1 && edit.Action == report.Update
		if repeatedUpdate && len(edit.Fields) > 0 && edit.Fields[0].Path != "" {
			subject = edit.Fields[0].Path
		}
		if !seen[subject] {
			subjects = append(subjects, subject)
			seen[subject] = true
		}
	}
	if engine.Plans {
		oneResource := len(s.Edits) == 1 && len(s.Edits[0].Resources) <= 1
		if s.Weight == Dangerous || s.Edits[0].Attribution == report.Resolved || oneResource {
			first := s.Edits[0]
			if slices.ContainsFunc(s.Edits, func(e report.Edit) bool { return e.Action != first.Action }) {
				first.Action = "change"
			}
			return where + ": " + verb(first) + " " + words.Addresses(addressesOf(s.Edits...), 2)
		}
		return where + ": change " + CountEdits(s.Edits) + " (" + words.Names(subjects, 2) + ")"
	}
	// Keys such as reclass's _param only feed other keys, so they come last.
	slices.SortStableFunc(subjects, func(a, b string) int {
		return strings.Count(a[:min(1, len(a))], "_") - strings.Count(b[:min(1, len(b))], "_")
	})
	if len(subjects) == 2 && len(subjects[0])+len(subjects[1]) < 70 {
		return where + ": " + words.Names(subjects, 2)
	}
	return where + ": " + words.Names(subjects, 1)
}

// Causes returns the causes of the section's edits, each once, by file and line.
func (s Section) Causes() []report.Cause {
	var causes []report.Cause
	seen := map[report.Cause]bool{}
	for _, edit := range s.Edits {
		for _, cause := range edit.Causes {
			if !seen[cause] {
				causes = append(causes, cause)
				seen[cause] = true
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b report.Cause) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	return causes
}

// NamesOwnTargets reports whether each edit of a section must say where it applies.
func (s Section) NamesOwnTargets(report *report.Report) bool {
	return s.Targets == nil && len(report.Targets) > 1
}

// PassThroughTitle is the heading of the section's PassThrough edits.
func (s Section) PassThroughTitle() string {
	n := len(s.PassThrough)
	return words.Number(n) + words.Agree(n, " class or defined type passes", " classes or defined types pass") +
		" values on"
}
