package group

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/digest"
)

// Fleets adds the reports of a library's other fleets to the first, and returns that. Each has one
// fleet and its verdict, and none is grouped yet, so that what they share becomes one entry later.
func Fleets(reports []*report.Report) *report.Report {
	all := reports[0]
	for _, r := range reports {
		for i := range r.Fleets {
			r.Fleets[i].Pass = r.Verdict.Pass
		}
	}
	if len(reports) == 1 {
		return all
	}
	labelNamesakes(reports)
	verdict := JoinVerdicts(reports)
	notes := joinNotes(reports)
	errs := byFleet(reports, func(r *report.Report) []string { return r.Errors })
	for _, r := range reports[1:] {
		for _, engine := range r.Engines {
			if !slices.ContainsFunc(all.Engines, func(other report.Engine) bool { return other.Name == engine.Name }) {
				all.Engines = append(all.Engines, engine)
			}
		}
		all.Fleets, all.Targets = append(all.Fleets, r.Fleets...), append(all.Targets, r.Targets...)
		all.Edits, all.Effects = append(all.Edits, r.Edits...), append(all.Effects, r.Effects...)
		all.Failures, all.Warnings = append(all.Failures, r.Failures...), append(all.Warnings, r.Warnings...)
		all.Files, all.Order = append(all.Files, r.Files...), append(all.Order, r.Order...)
		all.Dependencies = joinDependencies(all.Dependencies, r.Dependencies)
	}
	slices.SortStableFunc(all.Targets, func(a, b report.Target) int {
		return cmp.Or(strings.Compare(a.Engine, b.Engine), strings.Compare(a.Key(), b.Key()))
	})
	all.Verdict, all.Notes, all.Errors, all.Files = verdict, notes, errs, Files(all.Files)
	return all
}

// Files lists each path once. It is read if it is so anywhere, and inert only if it is so everywhere.
func Files(files []report.File) []report.File {
	states := []report.FileState{report.Read, report.Unread, report.Inert}
	slices.SortFunc(files, func(a, b report.File) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), slices.Index(states, a.State)-slices.Index(states, b.State))
	})
	return slices.CompactFunc(files, func(a, b report.File) bool { return a.Path == b.Path })
}

// labelNamesakes tells apart the targets that have one name in different fleets.
func labelNamesakes(reports []*report.Report) {
	owners, shared := map[string]*report.Report{}, map[string]bool{}
	for _, r := range reports {
		for _, target := range r.Targets {
			shared[target.Name] = shared[target.Name] || cmp.Or(owners[target.Name], r) != r
			owners[target.Name] = r
		}
	}
	for _, r := range reports {
		relabel(r, func(name string) string {
			if shared[name] {
				return report.Label(name, r.Fleets[0].Name)
			}
			return name
		})
	}
}

// relabel changes a target's name wherever a report refers to it.
func relabel(r *report.Report, label func(name string) string) {
	each := func(lists ...*[]string) {
		for _, names := range lists {
			*names = slices.Clone(*names)
			for i, name := range *names {
				(*names)[i] = label(name)
			}
		}
	}
	reach := func(parts report.Reach) report.Reach {
		parts = slices.Clone(parts)
		for i := range parts {
			each(&parts[i].Targets)
		}
		return parts
	}
	for i := range r.Targets {
		target := &r.Targets[i]
		if key := label(target.Name); key != target.Name {
			target.Label = key
		}
		target.Neighbour = label(target.Neighbour)
		each(&target.Through)
	}
	for i := range r.Edits {
		edit := &r.Edits[i]
		edit.Neighbour, edit.Reach = label(edit.Neighbour), reach(edit.Reach)
		edit.Resources = slices.Clone(edit.Resources)
		for j, resource := range edit.Resources {
			edit.Resources[j].Target = label(resource.Target)
		}
		each(&edit.Targets, &edit.Through)
	}
	for i := range r.Failures {
		r.Failures[i].Reach = reach(r.Failures[i].Reach)
		each(&r.Failures[i].Targets, &r.Failures[i].Through)
	}
	for i := range r.Effects {
		each(&r.Effects[i].Targets)
	}
	for i := range r.Warnings {
		each(&r.Warnings[i].Targets)
	}
	for i := range r.Notes {
		each(&r.Notes[i].Targets)
	}
	each(&r.Order)
}

// JoinVerdicts passes only if every fleet does. The reasons of a fleet that only comments cannot block the others.
func JoinVerdicts(reports []*report.Report) report.Verdict {
	blocked := slices.ContainsFunc(reports, func(r *report.Report) bool { return !r.Verdict.Pass })
	counts := func(r *report.Report) bool { return !blocked || !r.Verdict.Pass }
	verdict := report.Verdict{Pass: !blocked, Reasons: []string{}}
	var findings []string
	for _, r := range reports {
		if counts(r) && r.Verdict.Fingerprint != "" {
			findings = append(findings, r.Fleets[0].Name, r.Verdict.Fingerprint)
		}
	}
	if len(findings) > 0 {
		verdict.Fingerprint, verdict.CommentOnly = digest.Of(findings...)[:32], !blocked
	}
	verdict.Reasons = append(verdict.Reasons, byFleet(reports, func(r *report.Report) []string {
		if counts(r) {
			return r.Verdict.Reasons
		}
		return nil
	})...)
	verdict.Warnings = byFleet(reports, func(r *report.Report) []string {
		if counts(r) {
			return r.Verdict.Warnings
		}
		return slices.Concat(r.Verdict.Reasons, r.Verdict.Warnings)
	})
	return verdict
}

const inEachFleet = "In each fleet: "

// byFleet returns each sentence once, with the fleets that it is about in front.
func byFleet(reports []*report.Report, sentences func(*report.Report) []string) []string {
	var said []string
	fleets := map[string][]string{}
	for _, r := range reports {
		for _, sentence := range sentences(r) {
			if fleets[sentence] == nil {
				said = append(said, sentence)
			}
			fleets[sentence] = append(fleets[sentence], "`"+r.Fleets[0].Name+"`")
		}
	}
	for i, sentence := range said {
		if names := slices.Compact(fleets[sentence]); len(names) == len(reports) {
			said[i] = inEachFleet + sentence
		} else {
			said[i] = "In " + strings.Join(names, " and in ") + ": " + sentence
		}
	}
	return said
}

// joinNotes names the fleets of a note only where its targets do not, and it is not about all.
func joinNotes(reports []*report.Report) (notes []report.Note) {
	for _, routine := range []bool{false, true} {
		general := func(r *report.Report) (texts []string) {
			for _, note := range r.Notes {
				if len(note.Targets) == 0 && note.Routine == routine {
					texts = append(texts, note.Text)
				}
			}
			return texts
		}
		for _, text := range byFleet(reports, general) {
			notes = append(notes, report.Note{Text: strings.TrimPrefix(text, inEachFleet), Routine: routine})
		}
	}
	at := map[string]int{}
	for _, r := range reports {
		for _, note := range r.Notes {
			if i, seen := at[note.Text]; seen {
				notes[i].Targets = slices.Sorted(slices.Values(append(notes[i].Targets, note.Targets...)))
			} else if len(note.Targets) > 0 {
				at[note.Text], notes = len(notes), append(notes, note)
			}
		}
	}
	return notes
}

func joinDependencies(all, more []report.Dependency) []report.Dependency {
	for _, one := range more {
		same := func(other report.Dependency) bool {
			return other.Name == one.Name && other.Through == one.Through && other.State == one.State
		}
		if i := slices.IndexFunc(all, same); i >= 0 {
			all[i].Mounted = all[i].Mounted || one.Mounted
		} else {
			all = append(all, one)
		}
	}
	return all
}
