package runner

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"

	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/sandbox"
)

// Both sides see their code at one path, so that path.cwd and abspath() do not differ between them.
const (
	codePath      = terragrunt.Top
	scratchPath   = "/fleetdiff/scratch"
	binPath       = "/fleetdiff/bin"
	downloadsPath = "/fleetdiff/providers"
)

// A workplace is a sandbox with a scratch folder of its own.
type workplace struct {
	sandbox.Box
	// code is the checkout that is planned, once there is one.
	scratch, code string
}

func (p *Runner) newWorkplace() (*workplace, error) {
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

func (w *workplace) planFile() string { return w.Path(filepath.Join(w.scratch, "plan")) }

// removeDataFolder keeps a committed one from bringing its own providers, modules and backend.
func (w *workplace) removeDataFolder(dir string) error {
	return removeWithin(w.code, path.Join(dir, ".terraform"))
}

// canonical gives the checkout the name that it has in the sandbox.
func (w *workplace) canonical(text []byte) []byte {
	if !w.Grants.NoSandbox {
		return text
	}
	return bytes.ReplaceAll(text, []byte(w.code), []byte(codePath))
}

// readWithin returns a file that a plan has left, or nil. Like the two below, it follows no symlink out of dir.
func readWithin(dir, name string) []byte {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > sandbox.MaxOutput {
		return nil
	}
	data, _ := root.ReadFile(name)
	return data
}

func writeWithin(dir, name string, data []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return cmp.Or(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, data, 0o600))
}

func removeWithin(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(name)
}
