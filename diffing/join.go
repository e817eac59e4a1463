package diffing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/group"
	"fleetdiff/diffing/redact"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/secrets"
)

// Join makes the report of a selection that Next has left without work.
// If the context that the session was opened with ends, the report only says so.
func (s *Session) Join(selection *Selection) *report.Report {
	return JoinFleets(Settled{s, selection})
}

// draft gathers all that goes into the report.
func (s *Session) draft(selection *Selection) (*redact.Draft, *findings.Findings, error) {
	if len(selection.Work)+len(selection.Known.Provisional) > 0 {
		return nil, nil, errors.New("the run ended before its last round")
	}
	all := findings.NewCollector()
	all.Add(selection.Known)
	all.AddTargets(selection.LeftOut...)
	all.ApplyGaps()
	found := all.Findings()
	slices.SortFunc(found.Targets, func(a, b report.Target) int {
		return cmp.Or(strings.Compare(a.Engine, b.Engine), strings.Compare(a.Name, b.Name))
	})

	draft := &redact.Draft{
		Change: s.job.Change, Targets: found.Targets, Differences: found.Differences, Failures: found.Failures,
		Effects: found.Effects, Files: s.account(all.IsRead), Errors: slices.Clone(selection.Errors),
	}
	draft.Warnings = withoutReadFiles(found.Warnings, draft.Files)
	for _, e := range s.engines {
		draft.Engines = append(draft.Engines, e.info.Describe())
	}
	draft.Order = applyOrder(draft.Engines, found.Targets)
	for _, text := range slices.Concat(s.job.Notes, selection.Notes) {
		draft.Notes = append(draft.Notes, report.Note{Text: text})
	}
	for _, text := range slices.Concat(s.job.RoutineNotes, selection.RoutineNotes) {
		draft.Notes = append(draft.Notes, report.Note{Text: text, Routine: true})
	}
	draft.Notes = append(draft.Notes, found.Notes...)
	for i, text := range draft.Errors {
		draft.Errors[i] = s.sources.HideChanged(text)
	}
	s.nameRepositories(draft)
	return draft, found, nil
}

// judge judges a draft as it is, and then redacts it. Grouping and shortening come after that.
// steady, if set, makes the publisher that the fingerprint is taken with.
func judge(
	draft *redact.Draft, settings config.Gate, publisher *redact.Publisher, steady func() gate.Publisher,
) *report.Report {
	evidence := gate.Evidence{
		Head: draft.Change.Head, Engines: draft.Engines, Targets: draft.Targets,
		Failures: draft.Failures, Warnings: draft.Warnings, Files: draft.Files, Errors: draft.Errors,
		Dependencies: draft.Dependencies,
	}
	verdict := gate.Judge(evidence, draft.Differences, settings, publisher)
	if verdict.Fingerprint != "" && steady != nil {
		verdict.Fingerprint = gate.Judge(evidence, draft.Differences, settings, steady()).Fingerprint
	}
	return publisher.Report(verdict)
}

// Failed returns the report of a run that could not be done. It blocks, unless the settings only comment.
func Failed(change report.Change, cause error, settings config.Gate) *report.Report {
	draft := &redact.Draft{Change: change, Engines: report.Engines{}, Targets: []report.Target{},
		Errors: []string{cause.Error()}}
	ctx := context.Background()
	publisher := redact.NewPublisher(ctx, secrets.NewRules(config.Secrets{}).NewRedactor(), draft)
	result := judge(draft, settings, publisher, nil)
	group.Report(ctx, result)
	return result
}
