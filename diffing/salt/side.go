package salt

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
	"fleetdiff/internal/worker"
)

const renderTimeout = 5 * time.Minute

//go:embed worker/*.py worker/renderers/*.py worker/sample/*.sls
var workerFiles embed.FS

// A side is one tree, with its minions and workers.
type side struct {
	tree    *git.Tree
	minions func() (map[string]*minion, error)
	// workers checks the tree out when it is first called.
	workers func() (*worker.Pool, error)
	matches memo.Map[[2]string, string]

	dir  string
	pool *worker.Pool
}

func newSide(e *Engine, tree *git.Tree) *side {
	s := &side{tree: tree}
	s.minions = sync.OnceValues(func() (map[string]*minion, error) { return findMinions(tree, e.settings.Grains, e.job.Grants) })
	s.workers = sync.OnceValues(func() (*worker.Pool, error) {
		err := s.prepare(e.settings, e.job.Grants, e.job.Workers())
		return s.pool, err
	})
	return s
}

func (s *side) prepare(settings config.Salt, grants config.Grants, size int) error {
	install, err := findInstallation()
	if err != nil {
		return err
	}
	if s.dir, err = scratch.Make("salt"); err != nil {
		return err
	}
	checkout, own := filepath.Join(s.dir, "checkout"), filepath.Join(s.dir, "fleetdiff")
	box := install.box(grants)
	box.Mounts = append(box.Mounts, sandbox.Mount{Source: checkout, Target: mount(settings)}, sandbox.Mount{Source: own, Target: "/fleetdiff"})
	box.Dir, box.Timeout = own, renderTimeout
	encoded, err := json.Marshal(workerSettings(settings, grants, box.Path(checkout)))
	if err != nil {
		return err
	}
	if err := errors.Join(s.tree.Checkout(checkout), os.CopyFS(own, workerFiles), os.WriteFile(filepath.Join(own, "settings.json"), encoded, 0o600)); err != nil {
		return err
	}
	s.pool = &worker.Pool{Name: "Salt", Box: box, Program: install.python, Args: []string{"-B", "worker/main.py", "settings.json"}, Size: size}
	return nil
}

func mount(settings config.Salt) string { return path.Clean(cmp.Or(settings.Mount, "/srv")) }

// workerSettings is what worker/options.py reads.
func workerSettings(settings config.Salt, grants config.Grants, checkout string) map[string]any {
	pairs := func(roots config.SaltRoots) []any {
		list := []any{}
		for _, environment := range roots {
			list = append(list, []any{environment.Name, append([]string{}, environment.Folders...)})
		}
		return list
	}
	nothing := map[string]any{}
	options, stubs := map[string]any{}, map[string]any{"mine.get": nothing, "publish.publish": nothing, "saltutil.runner": nothing}
	maps.Copy(options, settings.Options)
	maps.Copy(stubs, settings.Stubs)
	return map[string]any{
		"checkout": checkout, "mount": mount(settings), "options": options, "stubs": stubs, "granted": append([]string{}, grants.Paths...),
		"pillar_roots": pairs(settings.PillarRoots), "file_roots": pairs(settings.FileRoots),
		"master_config": append([]string{}, settings.MasterConfig...), "ext_pillars": append([]string{}, settings.ExtPillars...),
	}
}

type request struct {
	Minion string          `json:"minion"`
	Grains json.RawMessage `json:"grains"`
	// Afresh keeps the worker from reusing compiled templates.
	Afresh bool `json:"afresh"`
}

func (s *side) render(ctx context.Context, request request) (*answer, error) {
	pool, err := s.workers()
	if err != nil {
		return nil, err
	}
	line, err := pool.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	var reply struct {
		answer
		reads
		Failure string
	}
	if json.Unmarshal(line, &reply) != nil {
		return nil, errors.New("the Salt worker's answer cannot be read")
	}
	if reply.Failure != "" {
		return nil, fmt.Errorf("the Salt worker failed: %s", reply.Failure)
	}
	reply.inputs = record(s, reply.reads)
	return &reply.answer, nil
}

func (s *side) close() error {
	if s.pool != nil {
		s.pool.Close()
	}
	return scratch.Remove(s.dir)
}
