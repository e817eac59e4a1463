package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/config"
)

func TestMistakesInTheSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"gate:\n  comment_only: true\n  alow: [delete]\n": `line 3: unknown key "alow"`,
		"gate: {allow: delete}":                           "expected a list",
		"gate: {allow: [everything]}":                     `"everything" is not one of`,
		"gate: {max_fleet_percent: 120}":                  "from 0 to 100",
		"gate: {max_fleet_percent: .nan}":                 "from 0 to 100",
		"time_budget: soon":                               "a time such as 90s",
		"disable: [ansible]":                              `"ansible" is not one of`,
		"ignore: [{}]":                                    "needs an address",
		"reclass: {dir: ../other}":                        "inside the repository",
		"network: true":                                   `unknown key "network"`,
		"gate: {protected_refreshes: [Service[nginx]]}":   "quote an item that has brackets",
		"gate: {max_fleet_percent: 50%}":                  "a number, with no quotes or unit",
		"gate: {}\n---\ngate: {}\n":                       "second YAML document",
	} {
		if _, err := config.Parse("settings.yml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.HasPrefix(err.Error(), "settings.yml: ") {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestSettingsAsEditorsSaveThem(t *testing.T) {
	for _, text := range []string{
		"\ufeffgate:\r\n  protected_targets: [café*]\r\n", "---\ngate:\n  protected_targets:\n  - café*  \n...\n",
		"gate: {protected_targets: [“café*”]}", "gate:\n  protected_targets:\n  - café*\u00a0\n",
	} {
		if settings, err := config.Parse("f", []byte(text)); err != nil ||
			!settings.Gate.ProtectedTargets.Match("café1") {
			t.Errorf("%q gave %+v, %v", text, settings, err)
		}
	}
	if _, err := config.Parse("f", []byte("# nothing yet\n")); err != nil {
		t.Error(err)
	}
}

func TestOnlyAStarIsSpecialInAPattern(t *testing.T) {
	for _, c := range []struct {
		pattern config.Pattern
		name    string
		want    bool
	}{
		{"File[/etc/*]", "File[/etc/ssh/sshd_config]", true}, {"disk[0]", "disk[0]", true}, {"disk[0]", "disk0", false},
		{"db*", "mydb1", false}, {"*db*", "mydb1", true}, {"ab*bc", "abc", false}, {"a.b", "axb", false},
	} {
		if c.pattern.Match(c.name) != c.want {
			t.Errorf("%s on %s: want %t", c.pattern, c.name, c.want)
		}
	}
}

func TestAProjectGetsItsFirstGrantsOnly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "grants.yml")
	load := func(text string) (config.GrantsFile, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.LoadGrants(path)
	}
	file, err := load("- {projects: [ops/cloud], network: true}\n- {projects: ['ops/**'], env: [REGION]}\n")
	if cloud, other := file.For("ops/cloud"), file.For("ops/a/b"); err != nil || !cloud.Network || cloud.Env != nil ||
		other.Network || len(other.Env) != 1 {
		t.Errorf("got %+v and %+v, %v", cloud, other, err)
	}
	if stranger := file.For("web/site"); stranger.Network || stranger.Env != nil {
		t.Errorf("an unlisted project got %+v", stranger)
	}
	for text, want := range map[string]string{
		"- {paths: [relative]}":                           "must be absolute",
		"- {projects: ['ops/[']}":                         "not a valid glob",
		"- {projects: [], network: true}":                 "empty list of projects",
		"- projects:\n  # - ops/cloud\n  network: true\n": "empty list of projects",
		"- projects:\n  - # ops/cloud\n  network: true\n": "empty list of projects",
		"- {env: [AWS_SECRET_ACCESS_KEY=tuna]}":           "only the names",
		"- {memory_mib: -1}":                              "must not be negative",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}
