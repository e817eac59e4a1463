package diffing

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/config"
	"fleetdiff/internal/words"
)

// Judge decides whether a change may merge. It looks at nothing but its arguments.
func Judge(report *Report, gate config.Gate) Verdict {
	j := &judgement{report: report, gate: gate, verdict: Verdict{Reasons: []string{}}}
	for _, message := range report.Errors {
		// Nothing is known of what such a change does, so accepting it holds for its commit only.
		j.block(message, report.Change.Head)
	}
	j.states()
	j.destruction()
	j.protected()
	j.thresholds()
	if len(j.verdict.Reasons) > 0 {
		j.verdict.Fingerprint = digest(strings.Join(distinct(j.findings), "\x00"))[:32]
		j.verdict.CommentOnly = gate.CommentOnly
	}
	j.verdict.Pass = len(j.verdict.Reasons) == 0 || gate.CommentOnly
	return j.verdict
}

type judgement struct {
	report  *Report
	gate    config.Gate
	verdict Verdict
	// findings spell out all that blocks, for the fingerprint.
	findings []string
}

func (j *judgement) block(reason string, findings ...string) {
	j.verdict.Reasons = append(j.verdict.Reasons, reason)
	j.findings = append(append(j.findings, reason), findings...)
}

// blockUnlessAllowed only warns if the settings lift the named default.
func (j *judgement) blockUnlessAllowed(rule, reason string, findings []string) {
	if slices.Contains(j.gate.Allow, rule) {
		j.warn(reason)
	} else {
		j.block(reason, findings...)
	}
}

func (j *judgement) warn(warning string) { j.verdict.Warnings = append(j.verdict.Warnings, warning) }

func (j *judgement) targets(pick func(Target) bool) (picked []Target) {
	for _, target := range j.report.Targets {
		if pick(target) {
			picked = append(picked, target)
		}
	}
	return picked
}

// say makes a sentence of a count of targets and the verb phrase that agrees with it.
func (j *judgement) say(targets []Target, one, many string) string {
	return words.Count(len(targets), j.report.Noun(targets)) + " " + words.Agree(len(targets), one, many)
}

func (j *judgement) states() {
	for _, rule := range []struct {
		state     State
		one, many string
	}{
		{Broken, "no longer renders.", "no longer render."},
		{Failing, "that the change touches fails with and without it.", "that the change touches fail with and without it."},
		{Unchecked, "could not be checked.", "could not be checked."},
	} {
		picked := j.targets(func(t Target) bool { return t.State == rule.state && (t.Touched || t.State != Failing) })
		if len(picked) == 0 {
			continue
		}
		one, many := rule.one, rule.many
		if rule.state == Broken && !slices.ContainsFunc(picked, func(t Target) bool { return !j.report.Engine(t.Engine).Plans }) {
			one, many = "no longer plans.", "no longer plan."
		}
		findings := j.failures(rule.state)
		if rule.state != Broken { // what the change does to them is unknown, so another commit is another finding
			findings = append(findings, j.report.Change.Head)
		}
		j.blockUnlessAllowed(string(rule.state), j.say(picked, one, many), append(findings, namesOf(picked)...))
	}
	if untouched := j.targets(func(t Target) bool { return t.State == Failing && !t.Touched }); len(untouched) > 0 {
		j.warn(j.say(untouched, "fails", "fail") + " already, and the change has no part in that.")
	}
	if removed := j.targets(func(t Target) bool { return t.State == Removed && j.report.Engine(t.Engine).Plans }); len(removed) > 0 {
		j.blockUnlessAllowed("removed_root", j.say(removed, "is removed, which leaves its", "are removed, which leaves their")+
			" objects running with no code: "+words.Names(namesOf(removed), 3)+".", namesOf(removed))
	}
}

func (j *judgement) failures(state State) (findings []string) {
	for _, failure := range j.report.Failures {
		if failure.State == state {
			for _, target := range failure.Targets {
				findings = append(findings, target+"\x01"+failure.Message)
			}
		}
	}
	return findings
}

func namesOf(targets []Target) []string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return names
}

// edits returns the address, and a finding, for each place with an edit that pick wants.
func (j *judgement) edits(pick func(Edit, Location) bool) (addresses, findings []string) {
	seen := map[Location]bool{}
	for _, edit := range j.report.Edits {
		conceals := edit.conceals()
		for _, at := range edit.locations() {
			if !pick(edit, at) {
				continue
			}
			findings = append(findings, edit.ID+"\x01"+at.Target+"\x01"+at.Address)
			if conceals { // another commit may put another value behind the same words
				findings = append(findings, j.report.Change.Head)
			}
			if !seen[at] {
				addresses, seen[at] = append(addresses, at.Address), true
			}
		}
	}
	return addresses, findings
}

func (j *judgement) destruction() {
	for _, action := range []Action{Delete, Replace} {
		addresses, findings := j.edits(func(e Edit, _ Location) bool {
			return e.Destroys && e.Attribution.ByChange() && (e.Action == Delete) == (action == Delete)
		})
		if n := len(addresses); n > 0 {
			j.blockUnlessAllowed(string(action), fmt.Sprintf("%s would be %sd: %s.",
				words.Count(n, "resource"), action, words.Addresses(addresses, 2)), findings)
		}
	}
	if pending, _ := j.edits(func(e Edit, _ Location) bool { return e.Destroys && e.Attribution == Pending }); len(pending) > 0 {
		j.warn(fmt.Sprintf("Applying would also destroy %s, as the target branch already plans to.", words.Count(len(pending), "resource")))
	}
}

// effectOn returns findings that change whenever the change's effect on the targets does.
func (j *judgement) effectOn(targets []Target) []string {
	picked := map[string]bool{}
	var states []string
	for _, target := range targets {
		picked[target.Name] = true
		states = append(states, target.Name+"\x01"+string(target.State))
	}
	_, findings := j.edits(func(e Edit, at Location) bool { return e.Attribution.ByChange() && picked[at.Target] })
	return append(findings, states...)
}

func (j *judgement) protected() {
	if hit := j.targets(func(t Target) bool { return t.State.Affected() && j.gate.ProtectedTargets.Match(t.Name) }); len(hit) > 0 {
		j.block(fmt.Sprintf("The change affects %s: %s.",
			words.Count(len(hit), "protected "+j.report.Noun(hit)), words.Hosts(distinct(namesOf(hit)), 3)), j.effectOn(hit)...)
	}
	if len(j.gate.ProtectedResources) == 0 {
		return
	}
	addresses, findings := j.edits(func(e Edit, at Location) bool {
		return e.Attribution.ByChange() && slices.ContainsFunc(j.gate.ProtectedResources, func(p config.Pattern) bool {
			// A map that comes or goes whole takes the keys below it along.
			subtree := j.report.Engine(e.Engine).Unit == "key" && e.spansKeys() && p.MayMatchBelow(at.Address+":")
			return subtree || p.Match(at.Address)
		})
	})
	if addresses = distinct(addresses); len(addresses) > 0 {
		j.block("The change edits what is protected: "+words.Names(addresses, 3)+".", findings...)
	}
}

func (j *judgement) thresholds() {
	if limit := j.gate.MaxFleetPercent; limit != nil {
		affected := j.targets(func(t Target) bool { return t.State.Affected() })
		if float64(len(affected))*100 > *limit*float64(len(j.report.Targets)) {
			j.block(fmt.Sprintf("%v%% of the %ss are affected, more than the limit of %v%%.",
				Percent(len(affected), len(j.report.Targets)), j.report.Noun(j.report.Targets), *limit), j.effectOn(affected)...)
		}
	}
	if limit := j.gate.MaxTargetPercent; limit != nil {
		over := j.targets(func(t Target) bool { return t.State == Changed && float64(t.Changed)*100 > *limit*float64(t.Total) })
		if len(over) > 0 {
			j.block(fmt.Sprintf("%s by more than the limit of %v%%: %s.",
				j.say(over, "changes", "change"), *limit, words.Hosts(distinct(namesOf(over)), 3)), j.effectOn(over)...)
		}
	}
}
