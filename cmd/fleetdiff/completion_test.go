package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

var inventoryInAFolder = testenv.Files{
	"ops/inventory/classes/web.yml": "parameters: {workers: 4}\n",
	"ops/inventory/nodes/web01.yml": "classes: [web]\n",
	"ops/inventory/nodes/web02.yml": "classes: [web]\n",
	"ops/inventory/nodes/db01.yml":  "parameters: {port: 5432}\n",
}

func TestCompletionInARealShell(t *testing.T) {
	fish := testenv.Program(t, "fish")
	dir := testenv.NewRepo(t, inventoryInAFolder)
	testenv.Commit(t, dir, "Add settings", testenv.Files{".fleetdiff.yml": "reclass: {dir: ops/inventory}\n"})
	testenv.Branch(t, dir, "topic/more-workers", nil)
	bin := t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "fleetdiff")); err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string]string{
		"ini":                  "init",
		"diff --format ":       "gerrit html json markdown terminal",
		"report --format=h":    "--format=html",
		"diff --head top":      "topic/more-workers",
		"render --rev ":        "HEAD main topic/more-workers",
		"diff --hosts db01,we": "db01,web01 db01,web02",
		"render db01 w":        "web01 web02",
		"explain ":             "db01 web01 web02",
		"explain db01 ":        "",
		"diff --jobs ":         "",
	} {
		cmd := exec.CommandContext(t.Context(), fish, "--no-config", "-c",
			`fleetdiff completion fish | source; complete --do-complete "fleetdiff $argv[1]" | cut -f1`, "--", typed)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
		out, err := cmd.Output()
		if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != want {
			t.Errorf("after %q: got %q, want %q (%v)", typed, got, want, err)
		}
	}
}
