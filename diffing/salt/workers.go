package salt

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
	"fleetdiff/internal/worker"
)

const renderTimeout = 5 * time.Minute

//go:embed worker/*.py worker/renderers/*.py worker/sample/*.sls
var workerFiles embed.FS

// start checks the tree out for its workers.
func (e *evaluator) start() (*worker.Pool, error) {
	settings, grants := e.settings, e.setup.Grants
	install, err := findInstallation()
	if err != nil {
		return nil, err
	}
	if e.dir, err = scratch.Make("salt"); err != nil {
		return nil, err
	}
	checkout, own := filepath.Join(e.dir, "checkout"), filepath.Join(e.dir, "fleetdiff")
	box := install.box(grants)
	box.Mounts = append(box.Mounts,
		sandbox.Mount{Source: checkout, Target: mount(settings)}, sandbox.Mount{Source: own, Target: "/fleetdiff"})
	box.Dir, box.Timeout = own, renderTimeout
	encoded, err := json.Marshal(workerSettings(settings, grants, box.Path(checkout)))
	if err != nil {
		return nil, err
	}
	err = errors.Join(e.tree.Checkout(checkout), os.CopyFS(own, workerFiles),
		os.WriteFile(filepath.Join(own, "settings.json"), encoded, 0o600))
	if err != nil {
		return nil, err
	}
	return &worker.Pool{Name: "Salt", Box: box, Program: install.python,
		Args: []string{"-B", "worker/main.py", "settings.json"}, Size: e.setup.Workers}, nil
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
	options := map[string]any{}
	stubs := map[string]any{"mine.get": nothing, "publish.publish": nothing, "saltutil.runner": nothing}
	maps.Copy(options, settings.Options)
	maps.Copy(stubs, settings.Stubs)
	return map[string]any{
		"checkout": checkout, "mount": mount(settings), "options": options, "stubs": stubs,
		"granted":      append([]string{}, grants.Paths...),
		"pillar_roots": pairs(settings.PillarRoots), "file_roots": pairs(settings.FileRoots),
		"master_config": append([]string{}, settings.MasterConfig...),
		"ext_pillars":   append([]string{}, settings.ExtPillars...),
	}
}

type request struct {
	Minion string         `json:"minion"`
	Grains jsontext.Value `json:"grains"`
	// Afresh keeps the worker from reusing compiled templates.
	Afresh bool `json:"afresh"`
}

// render returns the worker's answer, which is what the cache keeps.
func (e *evaluator) render(ctx context.Context, request request) ([]byte, error) {
	if _, err := e.fingerprint(); err != nil {
		return nil, err
	}
	pool, err := e.workers.Get(e.start)
	if err != nil {
		return nil, err
	}
	return pool.Call(ctx, request)
}
