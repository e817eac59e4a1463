package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/words"
)

var reclassRows = []row{
	{name: "reclass-render-copies", run: copies.render},
	{name: "reclass-render-varied", run: varied.render},
	{name: "reclass-scale-copies", run: copies.scale, diffs: true},
	{name: "reclass-scale-varied", run: varied.scale, diffs: true},
	{name: "reclass-one-node-copies", run: copies.oneNode, diffs: true},
	{name: "reclass-one-node-varied", run: varied.oneNode, diffs: true},
}

// An inventory makes repositories of any multiple of 64 nodes, each with a branch called seed.
type inventory struct {
	// name describes the nodes, and seed the branch.
	name, seed string
	create     func(b *bench, nodes int) (string, error)
	// duplicates is set if its classes repeat keys, which reclass-rs refuses.
	duplicates bool
	repos      map[int]string
}

var copies = &inventory{name: "copied nodes", seed: "`seed`", duplicates: true, repos: map[int]string{},
	create: func(b *bench, nodes int) (string, error) {
		return b.generate("pillar/mcp/make-repo", strconv.Itoa(nodes/64))
	}}

var varied = &inventory{name: "varied nodes", seed: "two edited services", repos: map[int]string{},
	create: func(b *bench, nodes int) (string, error) {
		files := generate.Inventory(nodes)
		repo, err := b.newRepo(files)
		edit := func(file, old, text string) string { return strings.Replace(files[file], old, text, 1) }
		return repo, cmp.Or(err, b.branch(repo, "seed", map[string]string{
			"classes/service/s1.yml": edit("classes/service/s1.yml", "s1_port: 3001", "s1_port: 4001"),
			"classes/service/s2.yml": edit("classes/service/s2.yml", "enabled: true", "enabled: true\n    tls: true"),
		}))
	}}

func (inv *inventory) repo(b *bench, nodes int) (string, error) {
	if inv.repos[nodes] == "" {
		repo, err := inv.create(b, nodes)
		// A clone from a forge is packed too.
		if err := cmp.Or(err, b.git(repo, "repack -adq")); err != nil {
			return "", err
		}
		inv.repos[nodes] = repo
	}
	return inv.repos[nodes], nil
}

func (inv *inventory) render(b *bench) ([]result, error) {
	nodes := b.size(1024, 64)
	repo, err := inv.repo(b, nodes)
	if err != nil {
		return nil, err
	}
	s, err := newSample(b, repo, b.size(32, 4))
	if err != nil {
		return nil, err
	}
	ours, output, err := b.median(b.fleetdiff(repo, "", "render", "--show-secrets", "--rev", "main"))
	if err != nil {
		return nil, err
	}
	pillars, rendered, err := renderedPillars(output, s.nodes)
	if err != nil || rendered != nodes {
		return nil, cmp.Or(err, fmt.Errorf("fleetdiff rendered %d of %d nodes", rendered, nodes))
	}
	var results []result
	for _, peer := range reclassPeers {
		note := fmt.Sprintf("The peer rendered %d random nodes. "+
			"Its time for each further node was scaled; its memory was not.", len(s.nodes))
		if peer.mode == reclassRS.mode && inv.duplicates {
			note += " reclass-rs refuses duplicate keys, so it got the classes as PyYAML saves them again."
			c, err := peer.command(b, "rewrite", s.dir)
			if err != nil {
				return results, err
			}
			if err := b.setUp("", c.line...); err != nil {
				return results, err
			}
		}
		theirs, err := peer.estimate(b, s, pillars)
		if err != nil {
			return results, err
		}
		results = append(results, result{fmt.Sprintf("reclass: render %s %s, empty cache", words.Number(nodes),
			inv.name), peer.name, ours, theirs, peer.targets, note})
	}
	return results, nil
}

func (inv *inventory) scale(b *bench) ([]result, error) {
	sizes := []int{b.size(1024, 64), b.size(10048, 640)}
	var used [2]usage
	work := func(nodes int) string {
		return fmt.Sprintf("reclass: diff of %s on %s %s, empty cache", inv.seed, words.Number(nodes), inv.name)
	}
	for i, nodes := range sizes {
		repo, err := inv.repo(b, nodes)
		if err != nil {
			return nil, err
		}
		var r *report.Report
		if used[i], r, err = b.diff(work(nodes), repo, "", "seed"); err != nil {
			return nil, err
		}
		changed, broken := count(r, report.Changed), count(r, report.Broken)
		// Of every 64 nodes, reclass itself finds 17 changed and 4 broken.
		if len(r.Targets) != nodes || changed == 0 || inv.duplicates &&
			(changed != nodes/64*17 || broken != nodes/64*4) {
			return nil, fmt.Errorf("%d changed and %d broken of %d nodes is not the right answer", changed, broken,
				len(r.Targets))
		}
	}
	return []result{{work: work(sizes[1]), peer: "the same on " + words.Number(sizes[0]), ours: used[1],
		theirs: used[0], targets: []target{atMostTheTime(11), underMB(500)}}}, nil
}

func (inv *inventory) oneNode(b *bench) ([]result, error) {
	nodes := b.size(10048, 640)
	repo, err := inv.repo(b, nodes)
	if err != nil {
		return nil, err
	}
	file := nodeFiles(repo)[0]
	text, err := os.ReadFile(file)
	name, _ := filepath.Rel(repo, file)
	if err := cmp.Or(err, b.branch(repo, "one-node",
		map[string]string{name: string(text) + "  maintenance: true\n"})); err != nil {
		return nil, err
	}
	cache := b.path("cache")
	fleet := words.Number(nodes) + " " + inv.name
	// Another change fills the cache, as on a server.
	fill := b.diffCommand("reclass: filling the cache for "+fleet, repo, cache, "seed", "--format", "json")
	if _, _, err := b.measure(fill); err != nil {
		return nil, err
	}
	work := "reclass: one file of " + fleet + " changed, filled cache"
	ours, selected, err := b.diff(work, repo, cache, "one-node")
	if err != nil {
		return nil, err
	}
	theirs, all, err := b.diff(work+", `--all`", repo, cache, "one-node", "--all")
	if err != nil {
		return nil, err
	}
	if count(selected, report.Changed) != 1 || !reflect.DeepEqual(selected.Edits, all.Edits) {
		return nil, errors.New("the run does not find the one edit that --all finds")
	}
	return []result{{work: work, peer: "`--all`", ours: ours, theirs: theirs, targets: []target{faster(20)}}}, nil
}
