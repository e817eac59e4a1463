package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

// expect runs the real program, and wants an exit status and parts of what it prints on either stream.
func expect(t *testing.T, dir, line string, exit int, parts ...string) string {
	t.Helper()
	got := testenv.Fleetdiff(t, dir, nil, strings.Fields(line)...)
	if got.Exit != exit || strings.Contains(got.Stdout, "\x1b") {
		t.Errorf("%s exits %d, want %d and no colour:\n%s%s", line, got.Exit, exit, got.Stdout, got.Stderr)
	}
	for _, part := range parts {
		if !strings.Contains(got.Stdout+got.Stderr, part) {
			t.Errorf("%s lacks %q:\n%s%s", line, part, got.Stdout, got.Stderr)
		}
	}
	return got.Stdout
}

func smallInventory(t *testing.T) string {
	return testenv.NewRepo(t, testenv.Files{
		"classes/web.yml": "parameters:\n  workers: 4\n  db_password: first-planted-word\n",
		"nodes/web1.yml":  "classes: [web]\n", "nodes/web2.yml": "classes: [web]\n", "nodes/db1.yml": "parameters: {port: 1}\n",
	})
}

func TestDemoAndItsKeptRepository(t *testing.T) {
	dir := t.TempDir()
	shown := expect(t, dir, "demo --keep shop --out reports", 0, "hosts affected", "‹new secret›")
	if again := expect(t, filepath.Join(dir, "shop"), "diff --head change --jobs 1", 0); again != shown {
		t.Errorf("diff shows something else:\n%s", again)
	}
	for _, name := range formats {
		if info, err := os.Stat(filepath.Join(dir, "reports", name)); err != nil || info.Size() == 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDiff(t *testing.T) {
	dir := smallInventory(t)
	testenv.Branch(t, dir, "broken", testenv.Files{"classes/web.yml": "parameters:\n  workers: ${cores}\n", ".fleetdiff.yml": "gate: {comment_only: true}\n"})
	expect(t, dir, "diff --head broken", 1, "2 broken", "classes/web.yml:2", ".fleetdiff.yml")
	expect(t, dir, "diff --head absent", 2, `"absent" is not a commit`)
	expect(t, dir, "diff --format xml", 2, "use one of")
	expect(t, t.TempDir(), "diff", 2, "git repository")

	testenv.Write(t, dir, testenv.Files{"classes/web.yml": "parameters:\n  workers: 8\n  db_password: second-planted-word\n"})
	if out := expect(t, dir, "diff", 0, "2 of 3 hosts affected", "web[1-2]", "workers"); strings.Contains(out, "planted") {
		t.Errorf("a password shows:\n%s", out)
	}
	expect(t, dir, "diff --hosts web1", 1, "could not be checked")
	expect(t, dir, "diff --hosts db1,auto", 0, "2 of 3 hosts affected")
	expect(t, dir, "explain web1 workers", 0, "classes/web.yml:2")
	expect(t, dir, "explain db1", 0, "left out")
	expect(t, dir, "explain db9", 2, "no host or root")

	testenv.Commit(t, dir, "Misspell a setting", testenv.Files{".fleetdiff.yml": "\ngaet: {}\n"})
	expect(t, dir, "diff", 2, `line 2: unknown key "gaet"`)
}

func TestRender(t *testing.T) {
	dir := smallInventory(t)
	testenv.Write(t, dir, testenv.Files{"nodes/db1.yml": "classes: [absent]\n"})
	var hosts map[string]struct {
		Data  struct{ Parameters map[string]any }
		Error string
	}
	if err := json.Unmarshal([]byte(expect(t, dir, "render", 1)), &hosts); err != nil || len(hosts) != 3 ||
		hosts["web1"].Data.Parameters["db_password"] != "‹secret›" || !strings.Contains(hosts["db1"].Error, "absent") {
		t.Errorf("got %+v, %v", hosts, err)
	}
	expect(t, dir, "render --rev main db*", 0, `"port":1`)
	expect(t, dir, "render --show-secrets web1", 0, "first-planted-word")
	expect(t, dir, "render web9", 2, "web9")
}
