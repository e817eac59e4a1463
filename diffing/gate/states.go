package gate

import (
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/words"
)

func (j *judgement) states() {
	broken := j.targets(func(t report.Target) bool { return t.State == report.Broken })
	if slices.ContainsFunc(broken, func(t report.Target) bool { return !j.Engines.Get(t.Engine).Plans }) {
		j.blockState(broken, "no longer renders.", "no longer render.")
	} else {
		j.blockState(broken, "no longer plans.", "no longer plan.")
	}
	j.failing()
	j.removedHosts()
	unchecked := j.targets(func(t report.Target) bool { return t.State == report.Unchecked })
	j.blockState(unchecked, "could not be checked.", "could not be checked.")
	removed := j.targets(func(t report.Target) bool {
		return t.State == report.Removed && j.Engines.Get(t.Engine).Plans
	})
	if len(removed) > 0 {
		j.blockUnlessAllowed("removed_root",
			j.say(removed, "is removed, which leaves its", "are removed, which leaves their")+
				" objects running with no code: "+words.Names(namesOf(removed), 3)+".", namesOf(removed))
	}
	if moved := j.targets(func(t report.Target) bool { return t.Abandoned > 0 }); len(moved) > 0 {
		who := j.say(moved, "is pointed at another state, which leaves its",
			"are pointed at other states, which leaves their")
		j.blockUnlessAllowed("removed_root",
			who+" objects running with no code: "+words.Names(namesOf(moved), 3)+".", j.effectOn(moved))
	}
}

// removedHosts keeps a change from dropping a host out of sight in silence.
func (j *judgement) removedHosts() {
	removed := j.targets(func(t report.Target) bool {
		return t.State == report.Removed && !j.Engines.Get(t.Engine).Plans
	})
	if len(removed) > 0 {
		j.warn(j.say(removed, "is", "are") + " removed, and no longer checked: " +
			words.Hosts(distinct(namesOf(removed)), 3) + ".")
	}
}

func (j *judgement) failing() {
	var untouched, known, touched []report.Target
	for _, t := range j.targets(func(t report.Target) bool { return t.State == report.Failing }) {
		switch {
		case !t.Touched:
			untouched = append(untouched, t)
		case j.gate.KnownFailing.Match(t.Name):
			known = append(known, t)
		default:
			touched = append(touched, t)
		}
	}
	advice := ""
	if !slices.Contains(j.gate.Allow, string(report.Failing)) {
		advice = " Mend that, or name what is known to fail under `gate.known_failing`."
	}
	j.blockState(touched, "that the change may touch fails with and without it."+advice,
		"that the change may touch fail with and without it."+advice)
	if len(known) > 0 {
		j.warn(j.say(known, "is", "are") + " known to fail, so the change's effect there is not seen: " +
			words.Hosts(distinct(namesOf(known)), 3) + ".")
	}
	if len(untouched) > 0 {
		j.warn(j.say(untouched, "fails", "fail") + " already, and the change has no part in that.")
	}
}

// blockState blocks on targets that are all in one state.
func (j *judgement) blockState(targets []report.Target, one, many string) {
	if len(targets) == 0 {
		return
	}
	state, findings, blocking := targets[0].State, namesOf(targets), distinct(namesOf(targets))
	for _, failure := range j.Failures {
		if failure.State != state {
			continue
		}
		message := j.text(failure.Message)
		for _, target := range failure.Targets {
			if _, blocks := slices.BinarySearch(blocking, target); blocks { // others may fail too, and only warn
				findings = append(findings, target+"\x01"+message)
			}
		}
	}
	if state != report.Broken { // what the change does to them is unknown, so another commit is another finding
		findings = append(findings, j.Head)
	}
	j.blockUnlessAllowed(string(state), j.say(targets, one, many), findings)
}

// files keeps a change that was not all seen, or that rewrites the rules, from passing in silence.
func (j *judgement) files() {
	var unread []string
	for _, file := range j.Files {
		if file.State == report.Unread {
			unread = append(unread, file.Path)
		}
		if slices.Contains(config.FileNames, file.Path) {
			j.warn("This change edits `" + file.Path + "`. It is judged by the settings as they were before.")
		}
	}
	if len(unread) == 0 {
		return
	}
	readers := j.Engines.Noun(j.Targets)
	if slices.ContainsFunc(j.Targets, func(t report.Target) bool { return t.State == report.Unchecked }) {
		readers += " that was checked"
	}
	sentence := "Read by no " + readers + ", so any effect is not shown: " + words.Names(unread, 10) + "."
	if slices.Contains(j.gate.Block, string(report.Unread)) {
		j.block(sentence, j.Head)
	} else {
		j.warn(sentence)
	}
}
