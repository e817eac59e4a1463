package outline

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Shown returns a report as every format for people takes it, and leaves result as it is.
// In that of a branch as it stands, the pending edits are the subject, so they take the place of a change's.
func Shown(result *report.Report) *report.Report {
	if !result.Verdict.OnBranch {
		return result.Labelled()
	}
	shown := *result
	shown.Edits, shown.Targets = slices.Clone(result.Edits), slices.Clone(result.Targets)
	actions, seen := map[string]map[report.Action]int{}, map[report.Location]bool{}
	for i, edit := range shown.Edits {
		if edit.Attribution != report.Pending {
			continue
		}
		shown.Edits[i].Attribution = report.Caused
		objects := plannedResources(shown.Edits[i : i+1])
		for _, at := range edit.Resources {
			if actions[at.Target] == nil {
				actions[at.Target] = map[report.Action]int{}
			}
			if at.MovedFrom = ""; objects[at] && !seen[at] { // the worst action of an object comes first
				actions[at.Target][edit.Action]++
				seen[at] = true
			}
		}
	}
	for i := range shown.Targets {
		target := &shown.Targets[i]
		if target.Reason, target.Actions = "", actions[target.Name]; target.Actions == nil {
			continue
		}
		if target.State == report.Unchanged {
			target.State = report.Changed
		}
		target.Changed, target.Pending = target.Pending, 0
		target.Percent = report.Percent(target.Changed, target.Total)
	}
	return &shown
}

// branchHeadline is Headline for a branch as it stands: "1 of 6 roots has pending changes: 4 to replace".
func branchHeadline(result *report.Report) string {
	roots := words.Count(len(result.Targets), result.Noun(result.Targets))
	dirty := len(InState(result, report.Changed))
	line := "nothing is pending in " + roots
	if dirty > 0 || !result.Verdict.Pass {
		line = fmt.Sprintf("%s of %s %s pending changes", words.Number(dirty), roots, words.Agree(dirty, "has", "have"))
	}
	if n := len(InState(result, report.Failing)) + len(InState(result, report.Unchecked)); n > 0 {
		line += ", " + words.Number(n) + " could not be planned"
	}
	if actions := planSummary(result, result.Targets...); actions != "" {
		line += ": " + actions
	}
	return line
}

// BranchWord is the verdict on a branch as it stands.
func BranchWord(verdict report.Verdict) string {
	if verdict.Pass {
		return "Clean"
	}
	return "Not clean"
}

// StateWord names a target's state. A branch as it stands changes nothing, so its targets are clean or not.
func StateWord(result *report.Report, state report.State) string {
	switch {
	case result.Verdict.OnBranch && state == report.Changed:
		return "pending"
	case result.Verdict.OnBranch && state == report.Unchanged:
		return "clean"
	}
	return string(state)
}

// ChangedLabel is the heading for how much of a target changes.
func ChangedLabel(result *report.Report) string {
	return Capitalised(StateWord(result, report.Changed))
}

// Hints returns those of an edit, and for one that is pending on a branch, where it comes from.
func Hints(edit report.Edit) []string {
	var commits, parts []string
	for _, cause := range edit.Causes {
		if commit := shortCommit(cause.Commit); commit != "" && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	if edit.Since != "" {
		parts = append(parts, "Pending since `"+edit.Since+"`.")
	}
	if len(commits) > 0 {
		parts = append(parts, "From "+words.Plural(len(commits), "commit")+" "+words.Names(commits, 3)+".")
	}
	if len(parts) == 0 {
		return edit.Hints
	}
	return append(slices.Clip(edit.Hints), strings.Join(parts, " "))
}
