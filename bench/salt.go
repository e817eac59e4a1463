package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/value"
)

var saltRows = []row{{name: "salt-render", run: saltRender}, {name: "salt-template", run: saltTemplate, diffs: true}}

// saltRender has fleetdiff do more than its peer, since that renders no file's content.
func saltRender(b *bench) ([]result, error) {
	minions := b.size(120, 24)
	files := generate.SaltTree(minions)
	repo, err := b.newRepo(files)
	if err != nil {
		return nil, err
	}
	ours, output, err := b.median(b.fleetdiff(repo, "", "render", "--show-secrets"))
	if err != nil {
		return nil, err
	}
	rendered, err := value.FromJSON(output)
	if err != nil {
		return nil, err
	}
	asked := generate.Minions(files)[:b.size(16, 3)]
	var theirs usage
	for _, minion := range asked {
		used, chunks, err := b.showLowstate(repo, minion, files)
		if err != nil {
			return nil, err
		}
		// The tests compare them in full. The pillar and the order are the two items that are no state.
		if states := len(rendered.Get(minion, "data").Keys) - 2; states != len(chunks.Elements()) {
			return nil, fmt.Errorf("%s has %d states in fleetdiff and %d in Salt", minion, states,
				len(chunks.Elements()))
		}
		theirs = theirs.plus(used)
	}
	r := result{work: fmt.Sprintf("Salt: pillars, states and files of %d minions, empty cache", minions),
		peer: "`salt-call --local state.show_lowstate` for each, in turn",
		ours: ours, theirs: theirs.times(float64(minions) / float64(len(asked))), targets: []target{lessCPU(8)}}
	if len(asked) < minions {
		r.note = fmt.Sprintf("salt-call was timed on %d minions and scaled.", len(asked))
	}
	return []result{r}, nil
}

func (b *bench) showLowstate(repo, minion string, files generate.Files) (usage, *value.Value, error) {
	conf := b.path("minion")
	line, config := generate.SaltCall(repo, conf, minion, "state.show_lowstate", files)
	if err := writeFiles(conf, config); err != nil {
		return usage{}, nil, err
	}
	used, output, err := b.measure(command{line: line, dir: filepath.Dir(conf), offline: true})
	if err != nil {
		return usage{}, nil, err
	}
	printed, err := value.FromJSON(output)
	return used, printed.Get("local"), err
}

func saltTemplate(b *bench) ([]result, error) {
	const template = "salt/db/files/db.conf.jinja"
	files := generate.SaltTree(b.size(120, 24))
	repo, err := b.newRepo(files)
	if err == nil {
		err = b.branch(repo, "edit", generate.Files{template: files[template] + "timeout 30\n"})
	}
	if err != nil {
		return nil, err
	}
	cache := b.path("cache")
	all, _, err := b.measure(b.diffCommand("salt-template, all", repo, cache, "edit", "--all"))
	if err != nil {
		return nil, err
	}
	ours, found, err := b.diff("salt-template", repo, cache, "edit")
	if err != nil {
		return nil, err
	}
	for _, minion := range found.Targets {
		isDB := strings.HasPrefix(minion.Name, "db")
		if minion.Evaluated != isDB || (minion.State == report.Changed) != isDB {
			return nil, fmt.Errorf("%s is %s, and evaluated: %t", minion.Name, minion.State, minion.Evaluated)
		}
	}
	return []result{{
		work: fmt.Sprintf("Salt: edit one role's template, filled cache; renders %d of %d minions",
			count(found, report.Changed), len(found.Targets)),
		peer: "`--all` with an empty cache", ours: ours, theirs: all,
	}}, nil
}
