package reporters

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/words"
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
	return json.NewEncoder(w).Encode(counts)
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
		text = clip(words.Printable(strings.ReplaceAll(text, "`", "")), maxSentence)
		// GitLab needs a place for everything, and the settings are what the gate goes by.
		issue := qualityIssue{Description: text, CheckName: "fleetdiff/" + check, Severity: severity}
		issue.Location.Path, issue.Location.Lines.Begin = cmp.Or(at.File, config.FileName), 1
		if at.Line > 0 && !at.Removed {
			issue.Location.Lines.Begin = at.Line
		}
		issue.Fingerprint = fmt.Sprintf("%.16x", sha256.Sum256([]byte(check+"\x00"+at.File+"\x00"+text)))
		if !seen[issue.Fingerprint] && len(issues) < maxQualityIssues {
			issues, seen[issue.Fingerprint] = append(issues, issue), true
		}
	}
	verdict, grave := result.Verdict, "blocker"
	if verdict.Pass {
		grave = "major"
	}
	for _, reason := range verdict.Reasons {
		add("gate", grave, verdictLead(verdict)+": "+reason, report.Cause{})
	}
	for _, edit := range dangers(result) {
		add(string(edit.Action), "critical", capitalised(string(edit.Action))+" "+dangerLine(edit), firstCause(edit.Causes, report.Cause{}))
	}
	for _, failure := range result.Failures {
		if severity := failureSeverities[failure.State]; severity != "" {
			message, _, _ := strings.Cut(failure.Message, "\n")
			add(string(failure.State), severity, fmt.Sprintf("%s: %s: %s", failureLabels[failure.State], words.Hosts(failure.Targets, 3), message),
				firstCause(failure.Causes, report.Cause{File: failure.File, Line: failure.Line}))
		}
	}
	for _, warning := range verdict.Warnings {
		add("warning", "minor", warning, report.Cause{})
	}
	return json.NewEncoder(w).Encode(issues)
}

var failureSeverities = map[report.State]string{report.Broken: "critical", report.Unchecked: "major", report.Failing: "minor"}

func firstCause(causes []report.Cause, otherwise report.Cause) report.Cause {
	if len(causes) > 0 {
		return causes[0]
	}
	return otherwise
}
