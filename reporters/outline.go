// Package reporters turns a Report into text for people and other programs.
//
// Every format takes its sentences, table rows and sections from the outline,
// so they agree. Nothing here uses the network, and text that came from a
// repository never acts as markup.
package reporters

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Options are what a comment says beyond its report. The zero value is fine.
type Options struct {
	// ReportURL links to the full report.
	ReportURL string
	// Commands says that a bot is listening, so the comment may tell of its commands.
	Commands bool
	// Since is a sentence from the function Since.
	Since string
	// Budget is the most bytes to write; each format has a default.
	Budget int
}

func pick(report *report.Report, wanted func(report.Target) bool) (targets []report.Target) {
	for _, target := range report.Targets {
		if wanted(target) {
			targets = append(targets, target)
		}
	}
	return targets
}

func inState(result *report.Report, state report.State) []report.Target {
	return pick(result, func(t report.Target) bool { return t.State == state })
}

// Headline sums a report up in one line of plain text: "21 of 64 hosts affected (33%), 4 broken".
func Headline(result *report.Report) string {
	total := len(result.Targets)
	if total == 0 && len(result.Errors) > 0 {
		return "could not run"
	}
	affected := len(pick(result, func(t report.Target) bool { return t.State.Affected() }))
	line := fmt.Sprintf("%s of %s affected", words.Number(affected), words.Count(total, result.Noun(result.Targets)))
	if affected > 0 {
		line += " (" + words.Percent(report.Percent(affected, total)) + ")"
	}
	actions := planSummary(result, result.Targets...)
	if total == 1 && actions != "" && result.Targets[0].State == report.Changed {
		line, actions = actions, ""
	}
	for _, state := range []report.State{report.Broken, report.Failing, report.Unchecked, report.Fixed, report.Added, report.Removed} {
		if n := len(inState(result, state)); n > 0 {
			line += fmt.Sprintf(", %s %s", words.Number(n), state)
		}
	}
	if len(result.Errors) > 0 {
		line += ", not all of the change checked"
	}
	if actions != "" {
		line += ": " + actions
	}
	return line
}

// verdictLead introduces the verdict's reasons.
func verdictLead(verdict report.Verdict) string {
	switch {
	case !verdict.Pass:
		return "Blocks the merge"
	case verdict.AcceptedBy != "":
		return "Accepted by `" + verdict.AcceptedBy + "`, although"
	}
	return "Would block the merge, but the gate is set to comment only"
}

// place writes file:line.
func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

// causeURL returns a link to the cause, or "" if the report does not know its forge.
func causeURL(change report.Change, cause report.Cause) string {
	if !isWebURL(change.FileURL) {
		return ""
	}
	commit := change.Head
	if cause.Removed {
		commit = change.Base
	}
	segments := strings.Split(cause.File, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.NewReplacer("{commit}", url.PathEscape(commit), "{path}", strings.Join(segments, "/"),
		"{line}", strconv.Itoa(max(cause.Line, 1))).Replace(change.FileURL)
}

func isWebURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

func causeText(cause report.Cause) string {
	text := "`" + place(cause.File, cause.Line) + "`"
	if cause.Removed {
		text += " (removed)"
	}
	return text
}

// hostList names targets, or those that are not among them if that is shorter.
func hostList(result *report.Report, names []string, limit int) string {
	const worthInverting = 10
	if len(names) < worthInverting || len(result.Targets)-len(names) > len(names)/4 {
		return words.Hosts(names, limit)
	}
	others := targetNames(pick(result, func(t report.Target) bool {
		_, among := slices.BinarySearch(names, t.Name)
		return !among
	}))
	all := "every " + result.Noun(result.Targets)
	if len(others) == 0 {
		return all
	}
	if len(words.FoldHosts(others)) > limit || len(words.FoldHosts(names)) <= limit {
		return words.Hosts(names, limit)
	}
	return all + " but " + words.Hosts(others, limit)
}

// selectionReasons says why targets were evaluated, the commonest reason first.
func selectionReasons(result *report.Report) []string {
	byReason := map[string][]report.Target{}
	for _, target := range result.Targets {
		if target.Evaluated && target.Reason != "" {
			byReason[target.Reason] = append(byReason[target.Reason], target)
		}
	}
	reasons := slices.Sorted(maps.Keys(byReason))
	slices.SortStableFunc(reasons, func(a, b string) int { return len(byReason[b]) - len(byReason[a]) })
	for i, reason := range reasons {
		targets := byReason[reason]
		reasons[i] = fmt.Sprintf("%s: %s", hostList(result, targetNames(targets), 3), reason)
	}
	return reasons
}

func targetNames(targets []report.Target) []string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func noteText(report *report.Report, note report.Note) string {
	if len(note.Targets) == 0 || len(report.Targets) == 1 {
		return note.Text
	}
	return note.Text + " (" + hostList(report, note.Targets, 3) + ")"
}

// footerFacts are the small print: what is unchanged, and what was compared.
func footerFacts(result *report.Report) []string {
	var facts []string
	if unchanged := inState(result, report.Unchanged); len(unchanged) > 0 {
		facts = append(facts, words.Count(len(unchanged), result.Noun(unchanged))+" unchanged")
	}
	change := result.Change
	head, base := cmp.Or(change.Head[:min(7, len(change.Head))], change.HeadName), cmp.Or(change.BaseName, change.Base[:min(7, len(change.Base))])
	switch {
	case change.Head != "" && base != "":
		facts = append(facts, "`"+head+"` into `"+base+"`")
	case head != "" && base != "":
		facts = append(facts, "`"+head+"` against `"+base+"`")
	}
	return facts
}

func capitalised(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

func commandHint(verdict report.Verdict) string {
	if verdict.Pass {
		return "comment `fleetdiff rerun` to run again"
	}
	return "comment `fleetdiff rerun` to run again, or `fleetdiff accept` to lift the block"
}
