package gate

import (
	"fmt"
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// places returns the address, and the findings, of each place with an effect that pick wants.
func (j *judgement) places(pick func(effect, report.Location) bool) (addresses, findings []string) {
	seen := map[report.Location]bool{}
	for _, e := range j.effects {
		sum, whole := "", false
		for _, at := range e.at {
			if !pick(e, at) {
				continue
			}
			if sum == "" {
				sum, whole = e.digest()
			}
			address := e.address(at.Address)
			findings = append(findings, sum+"\x01"+at.Target+"\x01"+address)
			if !whole || address != at.Address { // another commit may put something else behind the same words
				findings = append(findings, j.Head)
			}
			if !seen[at] {
				addresses, seen[at] = append(addresses, address), true
			}
		}
	}
	slices.SortFunc(addresses, words.CompareAddresses)
	return addresses, findings
}

func (j *judgement) destruction() {
	for _, action := range []report.Action{report.Delete, report.Replace} {
		addresses, findings := j.places(func(e effect, _ report.Location) bool {
			return e.destroys && e.attribution.ByChange() && (e.action == report.Delete) == (action == report.Delete)
		})
		if n := len(addresses); n > 0 {
			j.blockUnlessAllowed(string(action), fmt.Sprintf("%s would be %sd: %s.",
				words.Count(n, "resource"), action, words.Addresses(addresses, 2)), findings)
		}
	}
	pending, _ := j.places(func(e effect, _ report.Location) bool {
		return e.destroys && e.attribution == report.Pending
	})
	if n := len(pending); n > 0 {
		j.warn(fmt.Sprintf("Applying would also destroy %s, as the target branch already plans to.",
			words.Count(n, "resource")))
	}
}

// isAffected also holds for a target of which a part is known to change, while another is unchecked.
func isAffected(t report.Target) bool { return t.State.Affected() || t.Changed > 0 }

// isGained reports whether a host gets all that it has from the change, which no report lists.
func (j *judgement) isGained(t report.Target) bool {
	return (t.State == report.Added || t.State == report.Fixed) && !j.Engines.Get(t.Engine).Plans
}

// effectOn returns findings that change whenever the change's effect on the targets does.
func (j *judgement) effectOn(targets []report.Target) []string {
	picked := map[string]bool{}
	var states []string
	for _, target := range targets {
		picked[target.Name] = true
		states = append(states, target.Name+"\x01"+string(target.State))
		if j.isGained(target) || target.State == report.Unchecked {
			states = append(states, j.Head)
		}
	}
	_, findings := j.places(func(e effect, at report.Location) bool {
		return e.attribution.ByChange() && picked[at.Target]
	})
	return append(findings, states...)
}

func (j *judgement) protected() {
	hit := j.targets(func(t report.Target) bool {
		return isAffected(t) && j.gate.ProtectedTargets.Match(t.Name)
	})
	if len(hit) > 0 {
		j.block(fmt.Sprintf("The change affects %s: %s.",
			words.Count(len(hit), "protected "+j.Engines.Noun(hit)), words.Hosts(distinct(namesOf(hit)), 3)),
			j.effectOn(hit)...)
	}
	if len(j.gate.ProtectedResources) == 0 {
		return
	}
	addresses, findings := j.places(func(e effect, at report.Location) bool {
		return e.attribution.ByChange() && e.protected(j.gate.ProtectedResources, at)
	})
	if addresses = distinct(addresses); len(addresses) > 0 {
		j.block("The change edits what is protected: "+words.Names(addresses, 3)+".", findings...)
	}
}

func (j *judgement) thresholds() {
	if limit := j.gate.MaxFleetPercent; limit != nil {
		affected := j.targets(isAffected)
		if float64(len(affected))*100 > *limit*float64(len(j.Targets)) {
			j.block(fmt.Sprintf("%v%% of the %ss are affected, more than the limit of %v%%.",
				report.Percent(len(affected), len(j.Targets)), j.Engines.Noun(j.Targets), *limit),
				j.effectOn(affected)...)
		}
	}
	if limit := j.gate.MaxTargetPercent; limit != nil {
		over := j.targets(func(t report.Target) bool {
			return (t.State == report.Changed || t.State == report.Unchecked) &&
				float64(t.Changed)*100 > *limit*float64(t.Total)
		})
		if len(over) > 0 {
			j.block(fmt.Sprintf("%s by more than the limit of %v%%: %s.",
				j.say(over, "changes", "change"), *limit, words.Hosts(distinct(namesOf(over)), 3)), j.effectOn(over)...)
		}
	}
}
