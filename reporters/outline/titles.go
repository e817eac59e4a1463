package outline

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// entitle gives each story a title that no other has.
func entitle(result *report.Report, sections []Section) {
	targets := map[[2]string]*report.Target{}
	for i, target := range result.Targets {
		targets[[2]string{target.Engine, target.Name}] = &result.Targets[i]
	}
	losses, uses := lossesOf(result), map[string]int{}
	for i := range sections {
		s := &sections[i]
		engine := result.Engine(s.Edits[0].Engine)
		where := words.Count(len(s.Targets), engine.Noun)
		if len(s.Targets) == 1 {
			where = words.Names(s.Targets, 1)
		}
		if share := s.share(targets); share != "" {
			s.Share = share + " of " + engine.Unit + "s"
			where += " (" + s.Share + ")"
		}
		s.Heading = where + ": " + whatHappens(result, s.Edits, losses)
		s.Title = s.Heading + causeInTitle(causesOf(s.Edits))
		uses[s.Title]++
	}
	numbered := map[string]int{}
	for i := range sections {
		s := &sections[i]
		if uses[s.Title] > 1 && len(s.Targets) > 1 {
			s.Title += ", on " + words.Hosts(s.Targets, 1)
		}
		if numbered[s.Title]++; numbered[s.Title] > 1 {
			s.Title += " (" + words.Number(numbered[s.Title]) + ")"
		}
	}
}

// share is how much of each target the section changes: one percentage, or a range.
func (s Section) share(targets map[[2]string]*report.Target) string {
	edits := slices.Concat(s.Edits, s.PassThrough)
	changed := map[string]int{}
	for at := range plannedResources(edits) {
		changed[at.Target]++
	}
	for _, edit := range edits {
		if len(edit.Resources) == 0 {
			for _, name := range edit.Targets {
				changed[name] += max(edit.Leaves, 1)
			}
		}
	}
	least, most := math.Inf(1), 0.0
	for name, n := range changed {
		if target := targets[[2]string{edits[0].Engine, name}]; target != nil && target.State == report.Changed {
			percent := report.Percent(min(n, target.Changed), target.Total)
			least, most = min(least, percent), max(most, percent)
		}
	}
	if most == 0 {
		return ""
	}
	return span(words.Percent(least), words.Percent(most))
}

// whatHappens puts a story into a few words, the first of them a verb.
func whatHappens(result *report.Report, edits []report.Edit, losses losses) string {
	engine := result.Engine(edits[0].Engine)
	switch {
	case edits[0].Neighbour != "":
		return "add a " + engine.Noun + " that differs from `" + edits[0].Neighbour + "` in " +
			words.Count(len(addressesOf(edits...)), engine.Unit)
	case engine.Plans:
		return whatIsPlanned(edits)
	}
	const roomForTwoNames = 70
	subjects := subjectsOf(result, edits, losses)
	named := 1
	if len(subjects) > 1 && len(subjects[0].address)+len(subjects[1].address) < roomForTwoNames {
		named = 2
	}
	var parts []string
	last := ""
	for _, s := range subjects[:named] {
		part := "`" + s.address + "`"
		if s.verb != last {
			part = s.verb + " " + part
		}
		parts, last = append(parts, part), s.verb
	}
	text, rest := strings.Join(parts, ", "), subjects[named:]
	switch {
	case len(rest) == 0:
		return text
	case !slices.ContainsFunc(rest, func(s subject) bool { return s.verb != last }):
		return text + " and " + words.Number(len(rest)) + " more"
	case !slices.ContainsFunc(rest, func(s subject) bool { return s.verb != rest[0].verb }):
		return text + " and " + rest[0].verb + " " + words.Number(len(rest)) + " more"
	}
	return text + " and change " + words.Number(len(rest)) + " more"
}

// A subject is one thing that a story does to one item, in any of its variants.
type subject struct {
	verb, address string
	need, targets int
}

// losses are the effects that stop or remove an item, by engine and address.
type losses map[[2]string]report.Effect

func lossesOf(result *report.Report) losses {
	all := losses{}
	for _, effect := range result.Effects {
		if effect.Kind == report.Stop || effect.Kind == report.Remove {
			all[[2]string{effect.Engine, effect.Address}] = effect
		}
	}
	return all
}

// verb says what an edit does on the host: a resource that is added with `ensure => absent` removes something.
func (l losses) verb(edit report.Edit) string {
	loss, lost := l[[2]string{edit.Engine, edit.Address}]
	spared := func(target string) bool {
		_, found := slices.BinarySearch(loss.Targets, target)
		return !found
	}
	if lost && !slices.ContainsFunc(edit.Targets, spared) {
		return string(loss.Kind)
	}
	return Verb(edit)
}

func subjectsOf(result *report.Report, edits []report.Edit, losses losses) []subject {
	var subjects []subject
	index := map[[2]string]int{}
	for _, edit := range edits {
		key := [2]string{losses.verb(edit), edit.Address}
		if _, seen := index[key]; !seen {
			index[key] = len(subjects)
			subjects = append(subjects, subject{verb: key[0], address: key[1], need: need(result, edit)})
		}
		subjects[index[key]].targets += len(edit.Targets)
	}
	// Keys such as reclass's _param only feed other keys, so they come last among equals.
	feeds := func(s subject) int { return len(s.address) - len(strings.TrimPrefix(s.address, "_")) }
	slices.SortStableFunc(subjects, func(a, b subject) int {
		return cmp.Or(a.need-b.need, b.targets-a.targets, feeds(a)-feeds(b))
	})
	return subjects
}

func whatIsPlanned(edits []report.Edit) string {
	var parts []string
	groups := GroupInOrder(edits, Verb)
	for _, same := range groups {
		addresses := addressesOf(same...)
		object := words.Addresses(addresses, 1)
		if paths := fieldPaths(same); same[0].Action == report.Update && len(addresses) > 1 && len(paths) > 0 {
			object = words.Names(paths, 2) + " in " + CountEdits(same)
		} else if len(groups) > 2 && len(addresses) > 1 {
			object = CountEdits(same)
		}
		parts = append(parts, Verb(same[0])+" "+object)
	}
	return strings.Join(parts, ", ")
}

// fieldPaths returns the attributes that updates change, or nothing if one does not name its own.
func fieldPaths(edits []report.Edit) (paths []string) {
	seen := map[string]bool{}
	for _, edit := range edits {
		if len(edit.Fields) == 0 || edit.Fields[0].Path == "" {
			return nil
		}
		if path := edit.Fields[0].Path; !seen[path] {
			paths, seen[path] = append(paths, path), true
		}
	}
	return paths
}

// causeInTitle names the one line, or else the first file. The section's text has them all.
func causeInTitle(causes []report.Cause) string {
	const longPath = 44
	if len(causes) == 0 {
		return ""
	}
	files := filesOf(causes)
	name := files[0]
	if folder := path.Dir(name); len(name) > longPath && strings.Contains(folder, "/") {
		name = "…/" + path.Join(path.Base(folder), path.Base(name))
	}
	switch {
	case len(causes) == 1 && !causes[0].Removed:
		name = Place(name, causes[0].Line)
	case len(files) > 1:
		return " · `" + name + "` and " + words.Count(len(files)-1, "more file")
	}
	return " · `" + name + "`"
}

// Gist is the whole of a section that changes one short value, for a title that hides the rest: "4 → 8".
func (s Section) Gist() string {
	const short = 40
	if len(s.Edits) != 1 || len(s.Edits[0].Fields) != 1 || s.Targets == nil || s.abridged {
		return ""
	}
	field := s.Edits[0].Fields[0]
	if field.Summary == "" || len(field.Diff) != 2 || len(field.Summary) > short {
		return ""
	}
	gist := field.Diff[0].Text + " → " + field.Diff[1].Text
	if field.Path != "" && !strings.Contains(s.Heading, "`"+field.Path+"`") {
		gist = field.Path + ": " + gist
	}
	return gist
}

// GroupInOrder gathers things by a key, in the order in which the keys first appear.
func GroupInOrder[T any](all []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, one := range all {
		own := key(one)
		if _, seen := index[own]; !seen {
			index[own] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[own]] = append(groups[index[own]], one)
	}
	return groups
}
