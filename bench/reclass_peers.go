package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/internal/value"
)

//go:embed reclass_peer.py
var reclassDriver string

// A reclassPeer is another implementation of reclass.
type reclassPeer struct {
	name string
	// home is its folder among the peers, and mode what reclass_peer.py calls it.
	home, mode string
	targets    []target
}

var (
	reclassRS    = reclassPeer{"reclass-rs 0.11.0", "kapitan", "rust", []target{faster(3)}}
	reclassPeers = []reclassPeer{
		{"Python reclass 1.7.0", "reclass", "python", []target{lessCPU(100)}},
		{"kapicorp-reclass 2.0.0", "kapitan", "python", nil},
		reclassRS,
	}
)

func (p reclassPeer) command(b *bench, mode, dir string) (command, error) {
	python := filepath.Join(b.tools, "peers", p.home, "bin", "python")
	if _, err := os.Stat(python); err != nil {
		return command{}, fmt.Errorf("%s is not installed; run bench/install-peers", p.name)
	}
	// With backtraces on, reclass-rs spends a fifth of its time on errors that it then handles.
	return command{line: []string{python, "-c", reclassDriver, mode, dir},
		env: []string{"RUST_BACKTRACE=0"}, offline: true}, nil
}

// A sample is an inventory with only some of another's nodes.
type sample struct {
	dir   string
	nodes []string
	// of is how many nodes the whole has.
	of int
}

func nodeFiles(repo string) []string {
	files, _ := filepath.Glob(filepath.Join(repo, "nodes", "*", "*.yml")) // the pattern is valid
	return files
}

func newSample(b *bench, repo string, size int) (*sample, error) {
	files := nodeFiles(repo)
	s := &sample{dir: b.path("sample"), of: len(files)}
	err := cmp.Or(os.MkdirAll(s.dir+"/nodes", 0o755), os.CopyFS(s.dir+"/classes", os.DirFS(repo+"/classes")))
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(files))[:size] {
		name := filepath.Base(files[i])
		s.nodes = append(s.nodes, strings.TrimSuffix(name, ".yml"))
		err = cmp.Or(err, os.Link(files[i], filepath.Join(s.dir, "nodes", name)))
	}
	return s, err
}

// estimate renders a sample, checks it against fleetdiff's pillars, and returns what the whole would take.
func (p reclassPeer) estimate(b *bench, s *sample, ours map[string]*value.Value) (usage, error) {
	c, err := p.command(b, p.mode, s.dir)
	if err != nil {
		return usage{}, err
	}
	twoPasses, output, err := b.measure(c)
	if err != nil {
		return usage{}, err
	}
	var onePass usage
	printed, figures, _ := bytes.Cut(output, []byte("\n"))
	theirs, err := value.FromJSON(printed)
	err = cmp.Or(err, json.Unmarshal(figures, &onePass, nanoseconds))
	for _, node := range s.nodes {
		err = cmp.Or(err, agree(ours[node], theirs.Get(node), node))
	}
	if err != nil {
		return usage{}, fmt.Errorf("%s: %w", p.name, err)
	}
	return twoPasses.plus(onePass.times(float64(s.of)/float64(len(s.nodes)) - 2)), nil
}
