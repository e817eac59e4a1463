package reporters

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
)

// A page is what the HTML template shows. Its texts are sentences, with `backticks` around names.
type page struct {
	Headline string
	// Tone is "passed", "blocked" or "lifted", and Word says so.
	Tone, Word string
	Compared   string
	Findings   []pageFinding
	Fleet      *fleetMap
	Groups     []pageGroup
	Actions    []pageChip
	Causes     []*pageCause
	// Rows and Reasons stand in for the list of hosts where scripts do not run.
	Rows    []pageRow
	Reasons []string
	Edits   int
}

type pageFinding struct{ Tone, Label, Text string }

// A pageChip is a button that filters by a state or an action.
type pageChip struct {
	Value, Sign string
	Count       int
}

type pageRow struct {
	Hosts, Share, Detail string
	Count                int
}

func newPage(result *report.Report) *page {
	p := &page{Headline: capitalised(Headline(result)), Findings: pageFindings(result), Fleet: newFleetMap(result),
		Reasons: selectionReasons(result), Edits: len(result.Edits)}
	p.Tone, p.Word = verdictWord(result.Verdict)
	p.Compared = strings.Join(footerFacts(&report.Report{Change: result.Change}), "")
	if name := result.Change.HeadName; name != "" && result.Change.Head != "" && !strings.HasPrefix(result.Change.Head, name) {
		p.Compared = "`" + name + "` at " + p.Compared
	}
	groups := &groupBuilder{report: result, fleet: p.Fleet, causes: map[report.Cause]*pageCause{}, ids: map[string]int{}}
	p.Groups, p.Causes = groups.build()
	p.Actions = actionChips(result.Edits)
	summary, _ := briefRows(result, 50)
	for _, r := range summary {
		p.Rows = append(p.Rows, pageRow{hostList(result, targetNames(r.targets), 10), r.share, r.detail, len(r.targets)})
	}
	return p
}

func verdictWord(verdict report.Verdict) (tone, word string) {
	switch {
	case !verdict.Pass:
		return "blocked", verdictLead(verdict)
	case len(verdict.Reasons) == 0:
		return "passed", "May merge"
	case verdict.AcceptedBy != "":
		return "lifted", "May merge: accepted by `" + verdict.AcceptedBy + "`"
	}
	return "lifted", verdictLead(verdict)
}

func pageFindings(report *report.Report) []pageFinding {
	var findings []pageFinding
	reason := pageFinding{Tone: "blocked", Label: "Blocks"}
	if report.Verdict.Pass {
		reason = pageFinding{Tone: "lifted", Label: "Lifted"}
	}
	for _, reason.Text = range report.Verdict.Reasons {
		findings = append(findings, reason)
	}
	for _, text := range report.Errors {
		if !slices.ContainsFunc(report.Verdict.Reasons, func(reason string) bool { return strings.Contains(reason, text) }) {
			findings = append(findings, pageFinding{"blocked", "Error", text})
		}
	}
	for _, text := range report.Verdict.Warnings {
		findings = append(findings, pageFinding{"warning", "Warning", text})
	}
	for _, note := range report.Notes {
		if len(note.Targets) == 0 {
			findings = append(findings, pageFinding{"plain", "Note", note.Text})
		}
	}
	return findings
}

// filterValue is an edit's action, or its standing if the change will not carry that action out.
func filterValue(edit report.Edit) string {
	if edit.Attribution.ByChange() && edit.Attribution != report.Resolved {
		return string(edit.Action)
	}
	return string(edit.Attribution)
}

var actionSigns = map[report.Action]string{report.Create: "+", report.Update: "~", report.Replace: "±", report.Delete: "−"}

func actionChips(edits []report.Edit) []pageChip {
	var chips []pageChip
	for _, edit := range edits {
		value := filterValue(edit)
		i := slices.IndexFunc(chips, func(chip pageChip) bool { return chip.Value == value })
		if i < 0 {
			i, chips = len(chips), append(chips, pageChip{Value: value, Sign: actionSigns[report.Action(value)]})
		}
		chips[i].Count++
	}
	slices.SortStableFunc(chips, func(a, b pageChip) int {
		return cmp.Compare(rankIn(actionsByDanger, report.Action(a.Value)), rankIn(actionsByDanger, report.Action(b.Value)))
	})
	return chips
}

// rankIn returns the index of a value in order, where those that it lacks come last.
func rankIn[T comparable](order []T, value T) int {
	if i := slices.Index(order, value); i >= 0 {
		return i
	}
	return len(order)
}
