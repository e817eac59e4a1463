package diffing

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"fleetdiff/internal/config"
	"fleetdiff/internal/secrets"
)

// Join makes the report. Work of the plan that no part holds is unchecked.
func (s *Session) Join(plan *Selection, parts ...*Findings) *Report {
	// A secret of one target may have a copy on another.
	redactor := s.newRedactor()
	for _, part := range parts {
		redactor.Known.Add(part.Secrets...)
	}
	all := newCollection()
	for _, part := range parts {
		all.add(part.rewritten(redactor.Known.Hide))
	}
	all.add(plan.undone(all.targets))
	found := all.findings()

	report := &Report{Version: Version, Change: s.job.Change, Targets: append(found.Targets, plan.LeftOut...)}
	for _, engine := range s.engines {
		traits := engine.Traits()
		report.Engines = append(report.Engines, Traits{Name: traits.Name, Noun: traits.Noun, Unit: traits.Unit, Plans: traits.Plans})
	}
	slices.SortFunc(report.Targets, func(a, b Target) int {
		return cmp.Or(strings.Compare(a.Engine, b.Engine), strings.Compare(a.Name, b.Name))
	})
	if report.Targets == nil {
		report.Targets = []Target{}
	}
	report.Edits = finishEdits(found.Edits)
	report.Failures = finishFailures(found.Failures)
	for _, text := range slices.Concat(s.job.Notes, plan.Notes) {
		report.Notes = append(report.Notes, Note{Text: redactor.Text(text)})
	}
	for _, note := range found.Notes {
		report.Notes = append(report.Notes, Note{Text: note.Text, Targets: distinct(note.Targets)})
	}
	report.Errors = rewriteAll(plan.Errors, redactor.Text)
	report.Verdict = Judge(report, s.job.Settings.Gate)
	return report
}

// rewritten returns a copy of the part with its text passed through change.
func (p *Findings) rewritten(change func(string) string) *Findings {
	result := &Findings{Targets: slices.Clone(p.Targets)}
	for i, target := range result.Targets {
		if target.Items == nil {
			continue
		}
		items := &Items{BaseTotal: target.Items.BaseTotal}
		for _, pair := range target.Items.Differing {
			items.Differing = append(items.Differing,
				ItemPair{change(pair.Address), secrets.Rewrite(pair.Before, change), secrets.Rewrite(pair.After, change)})
		}
		result.Targets[i].Items = items
	}
	for _, edit := range p.Edits {
		result.Edits = append(result.Edits, edit.rewritten(change).on(slices.Clone(edit.Targets)))
	}
	for _, failure := range p.Failures {
		result.Failures = append(result.Failures, failure.rewritten(change).on(slices.Clone(failure.Targets)))
	}
	for _, note := range p.Notes {
		result.Notes = append(result.Notes, Note{change(note.Text), slices.Clone(note.Targets)})
	}
	return result
}

// undone explains the targets that should have been evaluated and were not.
func (p *Selection) undone(done []Target) *Findings {
	part := &Findings{}
	explain := func(target Target, message string) {
		part.Failures = append(part.Failures, Failure{Engine: target.Engine, State: Unchecked, Targets: []string{target.Name}, Message: message})
	}
	seen := make(map[[2]string]bool, len(done))
	for _, target := range done {
		seen[[2]string{target.Engine, target.Name}] = true
	}
	for _, task := range p.Work {
		if target := task.target(); !seen[[2]string{task.Engine, task.Name}] {
			target.State = Unchecked
			part.Targets = append(part.Targets, target)
			explain(target, "its share of the run did not finish; run again")
		}
	}
	for _, target := range p.LeftOut {
		if target.State == Unchecked {
			explain(target, target.Reason)
		}
	}
	return part
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Failed returns the report of a run that could not be done. It blocks.
func Failed(change Change, cause error) *Report {
	report := &Report{Version: Version, Change: change, Engines: []Traits{}, Targets: []Target{}}
	report.Errors = []string{shortenMessage(secrets.NewRules(config.Secrets{}).NewRedactor().Text(cause.Error()))}
	report.Verdict = Judge(report, config.Gate{})
	return report
}
