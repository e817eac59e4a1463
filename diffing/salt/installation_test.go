package salt

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func TestCheck(t *testing.T) {
	needSalt(t)
	if version, err := (&Engine{setup: &engine.Setup{}}).Check(t.Context()); err != nil ||
		!strings.HasPrefix(version, "30") {
		t.Errorf("got %q, %v", version, err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := (&Engine{setup: &engine.Setup{}}).Check(t.Context()); err == nil ||
		!strings.Contains(err.Error(), "install Salt") {
		t.Errorf("got %v", err)
	}
}

func TestFindingSaltsPython(t *testing.T) {
	for name, test := range map[string]struct{ script, first, python string }{
		"a virtual environment": {"venv/bin/salt-call", "#!%s/venv/bin/python3.12", "venv/bin/python3.12"},
		"a long path":           {"venv/bin/salt-call", "#!/bin/sh\n'''exec' %s", "venv/bin/python3"},
		"Salt's own package":    {"salt/salt-call", "#!/bin/sh\n# %s", "salt/bin/python3"},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{test.python: "", "path/keep": ""})
		testenv.Write(t, dir, testenv.Files{test.script: fmt.Sprintf(test.first, dir)})
		for _, err := range []error{os.Chmod(dir+"/"+test.script, 0o755), os.Chmod(dir+"/"+test.python, 0o755),
			os.Symlink("../"+test.script, dir+"/path/salt-call")} {
			if err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("PATH", dir+"/path")
		install, err := findInstallation()
		if err != nil || install.python != dir+"/"+test.python || len(install.box(config.Grants{}).Mounts) != 1 {
			t.Errorf("%s: got %+v, %v", name, install, err)
		}
	}
}
