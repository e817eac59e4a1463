package outline

import (
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// EffectVerb says what happens, with the change as its subject: "Restarts".
func EffectVerb(kind report.EffectKind) string { return Capitalised(string(kind)) + "s" }

// An EffectLine is the effects of one kind on the same targets.
type EffectLine struct {
	// Text follows Verb: "`Service[nginx]` on 12 hosts (`web[01-12]`)".
	// With no Causes, it also names the edit that sets it off.
	Verb, Text string
	Causes     report.Reach
}

// EffectLines says what applying the change stops, removes, restarts or runs, the worst first.
// A kind that would take the list past limit lines has one line, which names up to names of its effects.
func EffectLines(result *report.Report, limit, names int) []EffectLine {
	var lines []EffectLine
	removed := Pick(result, func(t report.Target) bool {
		return t.State == report.Removed && !result.Engine(t.Engine).Plans
	})
	if len(removed) > 0 {
		hosts := words.Hosts(TargetNames(removed), min(names, 5))
		text := words.Count(len(removed), result.Noun(removed)) + ": " + hosts
		lines = append(lines, EffectLine{Verb: EffectVerb(report.Remove), Text: text})
	}
	for _, ofKind := range byKind(result.Effects) {
		groups := GroupInOrder(ofKind, func(e report.Effect) string {
			return e.Engine + "\x00" + strings.Join(e.Targets, "\x00")
		})
		if len(lines)+len(groups) > limit {
			lines = append(lines, kindLine(result, ofKind, names))
			continue
		}
		for _, same := range groups {
			lines = append(lines, effectLine(result, same))
		}
	}
	return lines
}

func byKind(effects []report.Effect) [][]report.Effect {
	return GroupInOrder(effects, func(e report.Effect) string { return string(e.Kind) })
}

// effectLine is for effects of one kind on the same targets.
func effectLine(result *report.Report, effects []report.Effect) EffectLine {
	first := effects[0]
	var addresses, by, through []string
	blame := report.Blame{Targets: first.Targets}
	for _, effect := range effects {
		addresses = append(addresses, effect.Address)
		by, through = report.JoinNames(by, effect.By), report.JoinNames(through, effect.Through)
		blame.Reach = append(blame.Reach, effect.Blame().Spelled()...)
	}
	blame.Causes, blame.Reach = blame.Settled()
	text := words.Names(addresses, namesFor(first.Kind, MaxListed)) + " on " + onTargets(result, first)
	by = slices.DeleteFunc(slices.Clone(by), func(address string) bool { return slices.Contains(addresses, address) })
	if len(by) > 0 && len(blame.Causes) == 0 {
		text += ", for " + words.Names(by, 1)
	}
	if len(through) > 0 {
		text += ", " + Through(result.Engine(first.Engine), through)
	}
	return EffectLine{EffectVerb(first.Kind), text, causesWithTargets(blame)}
}

// namesFor names fewer commands than services, since one change often runs dozens.
func namesFor(kind report.EffectKind, limit int) int {
	if kind == report.Run {
		return min(limit, 2)
	}
	return limit
}

func onTargets(result *report.Report, effect report.Effect) string {
	if len(effect.Targets) == 1 {
		return words.Hosts(effect.Targets, 1)
	}
	count := words.Count(len(effect.Targets), result.Engine(effect.Engine).Noun)
	if len(words.FoldHosts(effect.Targets)) > 2 {
		return count
	}
	return count + " (" + words.Hosts(effect.Targets, 2) + ")"
}

// EffectsByKind has a line for each kind of effect, which names up to limit of them with their number of targets.
func EffectsByKind(result *report.Report, limit int) []EffectLine {
	var lines []EffectLine
	for _, ofKind := range byKind(result.Effects) {
		lines = append(lines, kindLine(result, ofKind, limit))
	}
	return lines
}

func kindLine(result *report.Report, effects []report.Effect, limit int) EffectLine {
	var parts []string
	for _, effect := range effects[:min(len(effects), namesFor(effects[0].Kind, limit))] {
		count := words.Count(len(effect.Targets), result.Engine(effect.Engine).Noun)
		parts = append(parts, "`"+effect.Address+"` on "+count)
	}
	if rest := len(effects) - len(parts); rest > 0 {
		parts = append(parts, "and "+words.Number(rest)+" more")
	}
	return EffectLine{Verb: EffectVerb(effects[0].Kind), Text: strings.Join(parts, ", ")}
}

// Through says which other targets something came by: "through `app3`'s export".
func Through(engine report.Engine, targets []string) string {
	offer := "export"
	if engine.Plans {
		offer = "output"
	}
	if len(targets) == 1 {
		return "through `" + targets[0] + "`'s " + offer
	}
	return "through the " + offer + "s of " + words.Hosts(targets, 3)
}

// OrderLead introduces the ApplyOrder.
const OrderLead = "Apply in this order"

// ApplyOrder lists the roots that read each other's changed outputs, or is empty.
func ApplyOrder(result *report.Report) string {
	if len(result.Order) < 2 {
		return ""
	}
	return strings.ReplaceAll(words.Names(result.Order, 2*MaxListed), "`, `", "`, then `")
}
