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

// A Section is one collapsible block: the story of one cause, or all the edits of a secondary kind, such as drift.
type Section struct {
	Weight Weight
	// Title is unlike any other of the report: "12 hosts (0.2% of keys): update `a` · `b.yml:7`".
	// Heading is the same without the cause, and Share what it has in brackets.
	Title, Heading, Share string
	// Remark explains a secondary section.
	Remark string
	// Targets are those that have any of the edits. A secondary section has none.
	Targets []string
	// Edits are in the order of their need.
	Edits []report.Edit
	// Variants are Edits again, by their targets. Causes are theirs; one that reached only some targets has those.
	Variants []Variant
	Causes   report.Reach
	// PassThrough are the edits to classes and defined types that only pass values on to Edits.
	PassThrough []report.Edit

	abridged bool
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
	var own []report.Edit
	secondary := make([][]report.Edit, len(secondaryKinds))
	for _, edit := range result.Edits {
		if i := secondaryIndex(edit); i >= 0 {
			secondary[i] = append(secondary[i], edit)
		} else {
			own = append(own, edit)
		}
	}
	var all []Section
	for _, edits := range stories(own) {
		all = append(all, newSection(result, edits))
	}
	slices.SortStableFunc(all, func(a, b Section) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(need(result, a.Edits[0]), need(result, b.Edits[0])))
	})
	entitle(result, all)
	for i, edits := range secondary {
		if len(edits) > 0 {
			title := secondaryKinds[i].title + ": " + describeEdits(edits)
			remark := secondaryKinds[i].remark + alteredAmongPending(result, edits)
			all = append(all, Section{Weight: Minor, Title: title, Heading: title, Remark: remark,
				Edits: edits, Variants: []Variant{{Edits: edits}}})
		}
	}
	return all
}

func newSection(result *report.Report, edits []report.Edit) Section {
	s := Section{Weight: Ordinary, Targets: targetsOf(edits)}
	for _, edit := range edits {
		if edit.PassThrough {
			s.PassThrough = append(s.PassThrough, edit)
		} else {
			s.Edits = append(s.Edits, edit)
		}
	}
	switch {
	case len(s.Edits) == 0:
		s.Weight, s.Edits, s.PassThrough = Minor, s.PassThrough, nil
	case isDangerous(s.Edits[0]):
		s.Weight = Dangerous
	}
	slices.SortStableFunc(s.Edits, func(a, b report.Edit) int { return need(result, a) - need(result, b) })
	s.Variants, s.Causes = variantsOf(s.Edits), reachOf(s.Edits)
	return s
}

func targetsOf(edits []report.Edit) []string {
	var names []string
	for i, edit := range edits {
		if i == 0 || !slices.Equal(edit.Targets, edits[i-1].Targets) {
			names = append(names, edit.Targets...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// plannedResources returns the objects that edits act on. Outputs and invoked actions are none.
func plannedResources(edits []report.Edit) map[report.Location]bool {
	resources := map[report.Location]bool{}
	for _, edit := range edits {
		for _, at := range edit.Resources {
			if !strings.HasPrefix(at.Address, "output.") && !strings.HasPrefix(at.Address, "action.") {
				resources[report.Location{Target: at.Target, Address: at.Address}] = true
			}
		}
	}
	return resources
}

// CountEdits counts planned resources, or else edits.
func CountEdits(edits []report.Edit) string {
	if resources := plannedResources(edits); len(resources) > 0 {
		return words.Count(len(resources), "resource")
	}
	return words.Count(len(edits), "edit")
}

// describeEdits gives both counts where they differ, since resources that change alike share an edit.
func describeEdits(edits []report.Edit) string {
	if n := len(plannedResources(edits)); n > 0 && n != len(edits) {
		return CountEdits(edits) + ", in " + words.Count(len(edits), "edit")
	}
	return CountEdits(edits)
}

// alteredAmongPending explains why more resources have a pending edit than the targets count as pending.
func alteredAmongPending(result *report.Report, edits []report.Edit) string {
	if edits[0].Attribution != report.Pending {
		return ""
	}
	untouched := 0
	for _, target := range result.Targets {
		untouched += target.Pending
	}
	altered := len(plannedResources(edits)) - untouched
	if altered <= 0 {
		return ""
	}
	return " The change adds an edit of its own to " + words.Number(altered) + " of the resources, and leaves " +
		words.Number(untouched) + " alone."
}

// PassThroughTitle is the heading of the section's PassThrough edits.
func (s Section) PassThroughTitle() string {
	n := len(s.PassThrough)
	if !strings.HasSuffix(s.PassThrough[0].Address, "]") {
		return words.Number(n) + words.Agree(n, " pillar key passes its value on", " pillar keys pass their values on")
	}
	return words.Number(n) + words.Agree(n, " class or defined type passes", " classes or defined types pass") +
		" values on"
}
