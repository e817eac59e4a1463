package salt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
)

// An installation is the Python that runs the salt-call on the PATH.
type installation struct {
	python string
	// prefixes have the bin/ and lib/ of Salt, of a virtual environment and of its Python. Salt's comes first.
	prefixes []string
}

// Check returns the version of the installed Salt once it has run in the sandbox, or says what to mend.
func (e *Engine) Check(ctx context.Context) (version string, err error) {
	install, err := findInstallation()
	if err != nil {
		return "", err
	}
	result, err := install.box(e.setup.Grants).Run(ctx, install.python,
		"-I" /* no module of the working folder */, "-c",
		"import site, sys; assert sys.version_info >= (3, 10), 'Python 3.10 or later is needed'; "+
			"site.addsitedir(site.getusersitepackages()); "+
			"import salt.pillar, salt.version; print(salt.version.__version__)")
	if err != nil {
		return "", err
	}
	if result.ExitCode != 0 {
		messages := bytes.TrimSpace(result.Stderr)
		lastLine := messages[bytes.LastIndexByte(messages, '\n')+1:]
		return "", fmt.Errorf("%s cannot load Salt: %s", install.python, lastLine)
	}
	return string(bytes.TrimSpace(result.Stdout)), nil
}

// findInstallation starts no process.
func findInstallation() (*installation, error) {
	script, err := exec.LookPath("salt-call")
	if err == nil {
		script, err = filepath.EvalSymlinks(script)
	}
	if err != nil {
		return nil, errors.New("salt-call is not on the PATH; install Salt, for example with `pipx install salt`")
	}
	dir := filepath.Dir(script)
	named, _ := exec.LookPath(sandbox.Interpreter(script, "python"))
	// The last is the layout of Salt's own packages.
	for _, python := range []string{named, filepath.Join(dir, "python3"), filepath.Join(dir, "bin", "python3")} {
		if _, err := os.Stat(python); err == nil {
			return &installation{python, prefixes(script, python)}, nil
		}
	}
	return nil, fmt.Errorf("cannot tell which Python runs %s; "+
		"if it is a wrapper, put Salt's own bin folder first on the PATH", script)
}

// prefixes follows python's links, of which os.Stat has shown that they end.
func prefixes(script, python string) []string {
	var found []string
	add := func(program string) {
		if dir := filepath.Dir(program); filepath.Base(dir) == "bin" && !slices.Contains(found, filepath.Dir(dir)) {
			found = append(found, filepath.Dir(dir))
		}
	}
	add(script)
	for {
		add(python)
		target, err := os.Readlink(python)
		if err != nil {
			return found
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(python), target)
		}
		python = target
	}
}

// box shows the installation's programs and libraries, and nothing else that lies beside them.
func (i *installation) box(grants config.Grants) sandbox.Box {
	// A fixed hash seed gives sets the same order on both sides.
	userBase := append(i.prefixes, "/usr")[0]
	box := sandbox.Box{Grants: grants, Env: []string{"PYTHONHASHSEED=0", "PYTHONUSERBASE=" + userBase}}
	for _, prefix := range i.prefixes {
		if prefix == "/" || git.Within("/usr", prefix) {
			continue
		}
		paths, _ := filepath.Glob(filepath.Join(prefix, "extras-*")) // where salt-pip installs
		for _, name := range []string{"bin", "lib", "lib64", "pyvenv.cfg"} {
			paths = append(paths, filepath.Join(prefix, name))
		}
		for _, path := range paths {
			if _, err := os.Stat(path); err == nil {
				box.Mounts = append(box.Mounts, sandbox.Mount{Source: path})
			}
		}
	}
	return box
}

// fingerprint changes when Python or any of its packages is installed, upgraded or removed.
func (i *installation) fingerprint() string {
	paths := []string{i.python}
	for _, prefix := range i.prefixes {
		for _, packages := range []string{"lib*/python3*/*-packages", "extras-*"} {
			for _, record := range []string{"*.dist-info/METADATA", "*.egg-info/PKG-INFO"} {
				found, _ := filepath.Glob(filepath.Join(prefix, packages, record))
				paths = append(paths, found...)
			}
		}
	}
	return digest.Installed(paths...)
}
