package reporters

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// GitLabTerraform writes the artifact behind a merge request's Terraform
// widget. It counts what the change causes, a replacement as a create and a
// delete, and leaves out what the target branch already plans. If a root has no
// plan it gives no counts, and the widget says that the report failed.
func GitLabTerraform(w io.Writer, result *report.Report) error {
	counts := map[report.Action]int{report.Create: 0, report.Update: 0, report.Delete: 0}
	for _, target := range result.Targets {
		if !result.Engine(target.Engine).Plans {
			continue
		}
		if failureSeverities[target.State] != "" {
			clear(counts)
			break
		}
		counts[report.Create] += target.Actions[report.Create] + target.Actions[report.Replace]
		counts[report.Update] += target.Actions[report.Update]
		counts[report.Delete] += target.Actions[report.Delete] + target.Actions[report.Replace]
	}
	return writeJSON(w, counts)
}

const maxQualityIssues = 1000

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// GitLabCodeQuality writes the artifact behind a merge request's Code Quality
// widget: the verdict's reasons, then what breaks or destroys, at the changed
// line that causes it. A job without a token has no other way onto the page.
func GitLabCodeQuality(w io.Writer, result *report.Report) error {
	issues := []qualityIssue{}
	seen := map[string]bool{}
	add := func(check, severity, text string, at report.Cause) {
		text = outline.Clip(words.Printable(outline.WithoutTicks(text)), outline.MaxSentence)
		// GitLab requires a location. An issue without one is put on the settings file.
		issue := qualityIssue{Description: text, CheckName: "fleetdiff/" + check, Severity: severity}
		issue.Location.Path, issue.Location.Lines.Begin = cmp.Or(at.File, config.FileName), 1
		if at.Line > 0 && !at.Removed {
			issue.Location.Lines.Begin = at.Line
		}
		issue.Fingerprint = fmt.Sprintf("%.16x", sha256.Sum256([]byte(check+"\x00"+at.File+"\x00"+text)))
		if !seen[issue.Fingerprint] && len(issues) < maxQualityIssues {
			issues = append(issues, issue)
			seen[issue.Fingerprint] = true
		}
	}
	verdict, gateSeverity := result.Verdict, "blocker"
	if verdict.Pass {
		gateSeverity = "major"
	}
	for _, reason := range verdict.Reasons {
		add("gate", gateSeverity, outline.VerdictLead(verdict)+": "+reason, report.Cause{})
	}
	for _, edit := range outline.Dangers(result) {
		text := outline.Capitalised(string(edit.Action)) + " " + outline.DangerLine(edit)
		add(string(edit.Action), "critical", text, firstCause(edit.Causes, report.Cause{}))
	}
	for _, failure := range result.Failures {
		if severity := failureSeverities[failure.State]; severity != "" {
			message, _, _ := strings.Cut(failure.Message, "\n")
			hosts := words.Hosts(failure.Targets, 3)
			text := fmt.Sprintf("%s: %s: %s", outline.FailureLabel(result, failure.State), hosts, message)
			at := firstCause(failure.Causes, report.Cause{File: failure.File, Line: failure.Line})
			add(string(failure.State), severity, text, at)
		}
	}
	for _, warning := range verdict.Warnings {
		add("warning", "minor", warning, report.Cause{})
	}
	return writeJSON(w, issues)
}

var failureSeverities = map[report.State]string{
	report.Broken: "critical", report.Unchecked: "major", report.Failing: "minor",
}

func firstCause(causes []report.Cause, otherwise report.Cause) report.Cause {
	if len(causes) > 0 {
		return causes[0]
	}
	return otherwise
}
