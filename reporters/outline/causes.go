package outline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Place writes file:line.
func Place(file string, line int) string {
	if line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

// CauseURL returns a link to the cause, or "" if the report does not know its forge.
func CauseURL(change report.Change, cause report.Cause) string {
	link := cause.URL
	if cause.Repository == "" {
		commit := change.Head
		if cause.Removed {
			commit = change.Base
		}
		link = report.LineURL(change.FileURL, commit, cause.File, cause.Line)
	}
	if !IsWebURL(link) {
		return ""
	}
	return link
}

// IsWebURL reports whether text may be linked to.
func IsWebURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// CauseText names a cause's file and line.
func CauseText(cause report.Cause) string {
	text := "`" + Place(cause.File, cause.Line) + "`"
	if cause.Removed {
		text += " (removed)"
	}
	return text
}

// causesOf returns the causes of edits, each once, by file and line.
func causesOf(edits []report.Edit) []report.Cause {
	var causes []report.Cause
	for _, edit := range edits {
		causes = append(causes, edit.Causes...)
	}
	causes = report.SortCauses(causes)
	slices.SortStableFunc(causes, byPlace)
	return causes
}

func byPlace(a, b report.Cause) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) }

func filesOf(causes []report.Cause) (files []string) {
	for _, cause := range causes {
		files = append(files, cause.File)
	}
	return slices.Compact(files)
}

// reachOf returns the causes of edits by file and line. One that reached only some of their targets comes with those.
func reachOf(edits []report.Edit) report.Reach { return causesWithTargets(blameOf(edits)) }

// blameOf returns the targets and causes of all the edits, settled.
func blameOf(edits []report.Edit) report.Blame {
	all := report.Blame{Targets: targetsOf(edits), Causes: causesOf(edits)}
	alike := func(edit report.Edit) bool { return len(edit.Reach) == 0 && len(edit.Targets) == len(all.Targets) }
	if slices.ContainsFunc(edits, func(edit report.Edit) bool { return !alike(edit) }) {
		for _, edit := range slices.CompactFunc(slices.Clone(edits), blamedAlike) {
			all.Reach = append(all.Reach, edit.Blame().Spelled()...)
		}
		all.Causes, all.Reach = all.Settled()
	}
	return all
}

func blamedAlike(a, b report.Edit) bool {
	return len(a.Reach)+len(b.Reach) == 0 && slices.Equal(a.Causes, b.Causes) && slices.Equal(a.Targets, b.Targets)
}

func causesWithTargets(blame report.Blame) report.Reach {
	reach := slices.Clone(blame.Spelled())
	for i, part := range reach {
		if len(part.Targets) == len(blame.Targets) {
			reach[i].Targets = nil
		}
	}
	slices.SortStableFunc(reach, func(a, b report.Reached) int { return byPlace(a.Cause, b.Cause) })
	return reach
}

// ReachText follows a cause that reached only some targets.
func ReachText(part report.Reached) string {
	if !IsPartial(part) {
		return ""
	}
	return "(on " + words.Hosts(part.Targets, 2) + ")"
}

// IsPartial reports whether a cause reached only some of the targets of its section, variant or failure.
func IsPartial(part report.Reached) bool { return part.Targets != nil }
