package terraform

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"fleetdiff/internal/sandbox"
)

// Both sides see their code at one path, so that path.cwd and abspath() do not differ between them.
const (
	codePath      = "/fleetdiff/code"
	scratchPath   = "/fleetdiff/scratch"
	downloadsPath = "/fleetdiff/providers"
)

// A workplace is a sandbox with a scratch folder of its own.
type workplace struct {
	sandbox.Box
	scratch string
}

func (p *planner) newWorkplace() (*workplace, error) {
	mirror := p.grants.Terraform.ProviderMirror
	if err := cmp.Or(checkMirror(mirror), p.makeDir()); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(p.dir, "plan-")
	if err != nil {
		return nil, err
	}
	w := &workplace{scratch: scratch, Box: sandbox.Box{Grants: p.grants, Timeout: p.settings.Timeout, Dir: scratch,
		Mounts: []sandbox.Mount{
			{Source: scratch, Target: scratchPath, Writable: true},
			{Source: p.downloadsDir(), Target: downloadsPath},
		},
		Env: []string{"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_PLUGIN_CACHE_DIR=", "TF_DATA_DIR="}}}
	if !slices.Contains(p.grants.Env, "HOME") {
		w.Env = append(w.Env, "HOME="+w.Path(scratch))
	}
	if mirror != "" {
		w.Mounts = append(w.Mounts, sandbox.Mount{Source: mirror})
	}
	if mirror != "" || downloads(p.grants) {
		w.Env = append(w.Env, "TF_CLI_CONFIG_FILE="+w.Path(filepath.Join(scratch, "cli.tfrc")))
	}
	return w, w.configure(w.Path(p.downloadsDir()))
}

func (w *workplace) configure(cacheDir string) error {
	settings := cliConfig(downloads(w.Grants), w.Grants.Terraform.ProviderMirror, cacheDir)
	return os.WriteFile(filepath.Join(w.scratch, "cli.tfrc"), settings, 0o600)
}

// removeDataFolder keeps a committed one from bringing its own providers, modules and backend.
func (w *workplace) removeDataFolder() error { return os.RemoveAll(filepath.Join(w.Dir, ".terraform")) }
