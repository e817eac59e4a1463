package main

import (
	"os"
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

func TestInitWritesSettingsThatDiffCanUse(t *testing.T) {
	dir := testenv.NewRepo(t, inventoryInAFolder)
	got := testenv.Fleetdiff(t, filepath.Join(dir, "ops"), nil, "init")
	if got.Exit != 0 || !strings.Contains(got.Stdout, "reclass: 3 hosts (`db01`, `web[01-02]`)") {
		t.Fatalf("%+v", got)
	}
	testenv.Write(t, dir, testenv.Files{"ops/inventory/classes/web.yml": "parameters: {workers: 8}\n"})
	if got := testenv.Fleetdiff(t, dir, nil, "diff", "--config", ".fleetdiff.yml"); !strings.Contains(got.Stdout, "2 of 3 hosts affected") {
		t.Errorf("%+v", got)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	for _, name := range []string{".fleetdiff.yml", ".fleetdiff.yaml"} {
		dir := testenv.NewRepo(t, inventoryInAFolder)
		testenv.Write(t, dir, testenv.Files{name: "# mine\n"})
		if got := testenv.Fleetdiff(t, dir, nil, "init"); got.Exit != 2 || !strings.Contains(got.Stderr, name+" exists") {
			t.Errorf("%+v", got)
		}
		if got := testenv.Fleetdiff(t, dir, nil, "init", "--print"); got.Exit != 0 || !strings.Contains(got.Stdout, "dir: ops/inventory") {
			t.Errorf("%+v", got)
		}
		content, _ := os.ReadFile(filepath.Join(dir, name))
		if status := testenv.Git(t, dir, "status", "--porcelain"); string(content) != "# mine\n" || status != "?? "+name {
			t.Errorf("%q, %s", content, status)
		}
	}
}

func TestInitSaysWhatIsMissing(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{"pillar/top.sls": "base: {}\n", ".gitignore": "grains.json\n", "grains.json": `{"web01": {"os": "Debian"}}`})
	if got := testenv.Fleetdiff(t, dir, nil, "init"); got.Exit != 0 || !strings.Contains(got.Stdout, "Still to do: salt:") || !strings.Contains(got.Stdout, "grains.items") {
		t.Errorf("%+v", got)
	}
	dir = t.TempDir()
	got := testenv.Fleetdiff(t, dir, nil, "init")
	if left, _ := os.ReadDir(dir); got.Exit != 2 || !strings.Contains(got.Stderr, "found no reclass") || len(left) > 0 {
		t.Errorf("%+v, %v", got, left)
	}
}
