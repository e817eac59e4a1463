package main

import (
	"fmt"
	"path/filepath"

	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/value"
)

var saltRows = []row{{name: "salt-render", run: saltRender}}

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
	asked := generate.Minions(files)[:b.size(minions, 3)]
	pillars, _, err := renderedPillars(output, asked)
	if err != nil {
		return nil, err
	}
	var theirs usage
	for _, minion := range asked {
		conf := b.path("minion")
		line, config := generate.SaltCall(repo, conf, minion, files)
		if err := writeFiles(conf, config); err != nil {
			return nil, err
		}
		used, output, err := b.measure(command{line: line, dir: filepath.Dir(conf), offline: true})
		if err != nil {
			return nil, err
		}
		printed, err := value.FromJSON(output)
		if err == nil {
			err = agree(pillars[minion], printed.Get("local"), minion)
		}
		if err != nil {
			return nil, err
		}
		theirs = theirs.plus(used)
	}
	r := result{work: fmt.Sprintf("Salt: render %d minions, empty cache", minions),
		peer: "`salt-call --local pillar.items` for each, in turn",
		ours: ours, theirs: theirs.times(float64(minions) / float64(len(asked))), targets: []target{lessCPU(10)}}
	if len(asked) < minions {
		r.note = fmt.Sprintf("salt-call was timed on %d minions and scaled.", len(asked))
	}
	return []result{r}, nil
}
