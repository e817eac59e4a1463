package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// findProgram returns the path of the preferred program, or of the other unless it insists.
func findProgram(preferred string, insist bool) (string, error) {
	names := []string{cmp.Or(preferred, "tofu"), "tofu", "terraform"}
	if insist {
		names = names[:1]
	}
	for _, name := range names {
		if found, err := exec.LookPath(name); err == nil {
			return filepath.Abs(found)
		}
	}
	if insist {
		return "", fmt.Errorf("`terraform.program` asks for `%s`, which is not on the PATH", preferred)
	}
	return "", errors.New("neither `tofu` nor `terraform` is on the PATH; " +
		"install one, or hand plans made elsewhere to `fleetdiff report`")
}

// preferredProgram returns the program that a root's files were written for, if they tell.
func (c *codebase) preferredProgram(r *root) string {
	for _, m := range c.reach(r.dir) {
		for _, file := range m.files {
			if strings.HasSuffix(strings.TrimSuffix(file.path, ".json"), ".tofu") {
				return "tofu"
			}
		}
	}
	lock, err := c.tree.ReadFile(path.Join(r.dir, lockFile))
	if err == nil && bytes.Contains(lock, []byte(`provider "registry.terraform.io/`)) {
		return "terraform"
	}
	return ""
}

// Check starts the program as a plan would, and returns its name and version.
// The error says what to mend in the program, the sandbox or the provider mirror.
func (e *Engine) Check(ctx context.Context) (string, error) {
	program, err := findProgram(e.settings.Program, e.settings.Program != "")
	if err != nil {
		return "", err
	}
	w, err := e.planner.newWorkplace()
	if err != nil {
		return "", err
	}
	result, err := w.Run(ctx, program, "version")
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("`%s version` fails in the sandbox: %s", program, bytes.TrimSpace(result.Stderr))
	}
	version, _, _ := bytes.Cut(result.Stdout, []byte("\n"))
	return string(version), err
}
