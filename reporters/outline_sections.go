package reporters

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// weight orders sections by how much a reviewer needs them.
type weight uint8

const (
	dangerous weight = iota
	ordinary
	minor
)

// A section is one collapsible block: the change's edits on one set of targets,
// or all the edits of a kind that is set aside.
type section struct {
	weight weight
	title  string
	// targets is nil where the edits differ in theirs, and each names its own.
	targets []string
	edits   []report.Edit
	// carriers only pass values on to the edits.
	carriers []report.Edit
}

// isDangerous reports whether the change destroys something, or stops managing it.
func isDangerous(edit report.Edit) bool {
	return edit.Attribution.ByChange() && (edit.Destroys || edit.Action == report.Forget && edit.Attribution != report.Resolved)
}

var asideTitles = []string{
	"Likely cosmetic",
	"Already pending on the target branch",
	"Changed outside the code (drift)",
	"Unstable, so not blamed on this change",
}

// aside returns the index into asideTitles of an edit that is set aside, or -1.
func aside(edit report.Edit) int {
	if edit.Attribution.ByChange() && edit.Cosmetic == "" {
		return -1
	}
	return 1 + slices.Index([]report.Attribution{report.Pending, report.Drift, report.Unstable}, edit.Attribution)
}

// sections keeps the report's order, the worst first.
func sections(result *report.Report) []section {
	var all []section
	asides := make([]section, len(asideTitles))
	index := map[string]int{}
	for _, edit := range result.Edits {
		if i := aside(edit); i >= 0 {
			asides[i].edits = append(asides[i].edits, edit)
			continue
		}
		key, w := edit.Engine+"\x00"+strings.Join(edit.Targets, "\x00"), ordinary
		if isDangerous(edit) {
			key, w = key+"\x01"+string(edit.Action), dangerous
		} else if edit.Attribution == report.Resolved {
			key += "\x02"
		}
		if _, seen := index[key]; !seen {
			index[key], all = len(all), append(all, section{weight: w, targets: edit.Targets})
		}
		if s := &all[index[key]]; edit.PassThrough && len(s.edits) > 0 && !s.edits[0].PassThrough {
			s.carriers = append(s.carriers, edit)
		} else {
			s.edits = append(s.edits, edit)
		}
	}
	for i := range all {
		all[i].title = all[i].describe(result)
		if all[i].edits[0].PassThrough {
			all[i].weight = minor
		}
	}
	for i, s := range asides {
		if len(s.edits) > 0 {
			s.weight, s.title = minor, asideTitles[i]+": "+countEdits(s.edits)
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b section) int { return int(a.weight) - int(b.weight) })
	return all
}

// countEdits counts planned resources, or else edits.
func countEdits(edits []report.Edit) string {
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

func (s section) describe(result *report.Report) string {
	traits := result.Engine(s.edits[0].Engine)
	where := words.Count(len(s.targets), traits.Noun)
	if len(s.targets) == 1 {
		where = words.Names(s.targets, 1)
	}
	var subjects []string
	seen := map[string]bool{}
	for _, edit := range s.edits {
		subject := edit.Address
		if len(edit.Resources) > 1 && edit.Action == report.Update && len(edit.Fields) > 0 && edit.Fields[0].Path != "" {
			subject = edit.Fields[0].Path
		}
		if !seen[subject] {
			subjects, seen[subject] = append(subjects, subject), true
		}
	}
	if traits.Plans {
		if s.weight == dangerous || s.edits[0].Attribution == report.Resolved || len(s.edits) == 1 && len(s.edits[0].Resources) <= 1 {
			first := s.edits[0]
			if slices.ContainsFunc(s.edits, func(e report.Edit) bool { return e.Action != first.Action }) {
				first.Action = "change"
			}
			return where + ": " + verb(first) + " " + words.Addresses(addressesOf(s.edits...), 2)
		}
		return where + ": change " + countEdits(s.edits) + " (" + words.Names(subjects, 2) + ")"
	}
	// What the templates or states read says more than the parameter that fed it.
	slices.SortStableFunc(subjects, func(a, b string) int {
		return strings.Count(a[:min(1, len(a))], "_") - strings.Count(b[:min(1, len(b))], "_")
	})
	if len(subjects) == 2 && len(subjects[0])+len(subjects[1]) < 70 {
		return where + ": " + words.Names(subjects, 2)
	}
	return where + ": " + words.Names(subjects, 1)
}

func (s section) causes() []report.Cause {
	var causes []report.Cause
	seen := map[report.Cause]bool{}
	for _, edit := range s.edits {
		for _, cause := range edit.Causes {
			if !seen[cause] {
				causes, seen[cause] = append(causes, cause), true
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b report.Cause) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return causes
}

// namesOwnTargets reports whether each edit of a section must say where it applies.
func (s section) namesOwnTargets(report *report.Report) bool {
	return s.targets == nil && len(report.Targets) > 1
}

func carriersTitle(s section) string {
	return words.Number(len(s.carriers)) + words.Agree(len(s.carriers), " class or defined type passes", " classes or defined types pass") + " values on"
}
