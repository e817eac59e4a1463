// Package outline decides what a report says and in which order: its sentences,
// table rows, sections and diff lines. Every format draws on it, so they agree.
//
// Its texts are not escaped. In a sentence, names stand between backticks.
package outline

import (
	"cmp"
	"fmt"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Headline sums a report up in one line of plain text: "21 of 64 hosts affected (33%), 4 broken".
func Headline(result *report.Report) string {
	total := len(result.Targets)
	if total == 0 && len(result.Errors) > 0 {
		return "could not run"
	}
	if result.Verdict.OnBranch {
		return branchHeadline(result)
	}
	affected := len(Pick(result, func(t report.Target) bool { return t.State.Affected() }))
	line := fmt.Sprintf("%s of %s affected", words.Number(affected), words.Count(total, result.Noun(result.Targets)))
	if affected > 0 {
		line += " (" + words.Percent(report.Percent(affected, total)) + ")"
	}
	actions := planSummary(result, result.Targets...)
	if total == 1 && actions != "" && result.Targets[0].State == report.Changed {
		line, actions = actions, ""
	}
	for _, state := range []report.State{
		report.Broken, report.Failing, report.Unchecked, report.Fixed, report.Added, report.Removed,
	} {
		if n := len(InState(result, state)); n > 0 {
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

// VerdictLead introduces the verdict's reasons.
func VerdictLead(verdict report.Verdict) string {
	switch {
	case verdict.OnBranch:
		return BranchWord(verdict)
	case !verdict.Pass:
		return "Blocks the merge"
	case verdict.AcceptedBy != "":
		return "Accepted by `" + verdict.AcceptedBy + "`, although"
	}
	return "Would block the merge, but the gate is set to comment only"
}

func noteText(report *report.Report, note report.Note) string {
	if len(note.Targets) == 0 || len(report.Targets) == 1 {
		return note.Text
	}
	return note.Text + " (" + HostList(report, note.Targets, 3) + ")"
}

// FooterFacts are for the last line: what is unchanged, and what was compared.
func FooterFacts(result *report.Report) []string {
	var facts []string
	if unchanged := InState(result, report.Unchanged); len(unchanged) > 0 {
		word := StateWord(result, report.Unchanged)
		facts = append(facts, words.Count(len(unchanged), result.Noun(unchanged))+" "+word)
	}
	if compared := Compared(result.Change); compared != "" {
		facts = append(facts, compared)
	}
	return facts
}

// Compared names the two sides, if the report knows them.
func Compared(change report.Change) string {
	head := cmp.Or(shortCommit(change.Head), change.HeadName)
	base := cmp.Or(change.BaseName, shortCommit(change.Base))
	switch {
	case change.Head != "" && change.Head == change.Base && change.HeadName == "":
		return "`" + base + "` at `" + head + "`"
	case change.Head != "" && base != "":
		return "`" + head + "` into `" + base + "`"
	case head != "" && base != "":
		return "`" + head + "` against `" + base + "`"
	}
	return ""
}

// CommandHint names the bot's commands that apply to a report.
func CommandHint(result *report.Report) string {
	if result.Verdict.Pass || result.Waits() {
		return "comment `fleetdiff rerun` to run again"
	}
	return "comment `fleetdiff rerun` to run again, or `fleetdiff accept` to lift the block"
}

// Notes returns the report's notes, each with the targets that it is about. The routine ones,
// which every run repeats, are apart. With no effect to show, none is: any could be why.
func Notes(result *report.Report) (pressing, routine []string) {
	for _, note := range result.Notes {
		if IsRoutine(result, note) {
			routine = append(routine, noteText(result, note))
		} else {
			pressing = append(pressing, noteText(result, note))
		}
	}
	return pressing, routine
}

// IsRoutine reports whether a note may be folded away.
func IsRoutine(result *report.Report, note report.Note) bool {
	return note.Routine && len(result.Edits)+len(result.Failures) > 0
}

// RoutineTitle is the heading of some routine notes.
func RoutineTitle(count int) string {
	return words.Count(count, "note") + " that every run has"
}
