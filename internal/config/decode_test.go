package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsPastALimitAreRefused(t *testing.T) {
	var keys strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&keys, "k%d: v,", i)
	}
	for text, want := range map[string]string{
		"disable: [" + strings.Repeat("a,", maxSize) + "]":  "limit of 256 KiB",
		"gate: {" + strings.Repeat("a,", 100_000) + "}":     "limit of 1000 keys",
		"commands: [{env: {" + keys.String() + "}}]":        "limit of 1000 keys",
		"gate: {}\ninert: []\ngate: {comment_only: true}\n": `line 3: the key "gate" is already set on line 1`,
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %.200v, want %s", text, err, want)
		}
	}
}

// FuzzSettings drives the readers of settings and of grants.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"gate: &g {allow: [delete], max_fleet_percent: 10, protected_resources: ['File[*]']}\ntime_budget: 90s\n",
		"commands:\n- {name: a, list: [ls], show: [cat, '{target}'], env: {A: b}, timeout: 1m}\ninert: ['*.md']\n",
		"salt: {pillar_roots: {base: [pillar]}}\nreclass: {dir: a, options: {delimiter: ':'}}\n",
		"puppet: {}\nterraform: {}\nignore: [{address: a}]\nsecrets: {keys: [a], show: [b]}\n",
		"- &a {projects: ['a/**'], network: true, paths: [/a], memory_mib: 1}\n- <<: *a\n  env: [A]\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		settings, settingsErr := Parse("f", data)
		if (settings == nil) == (settingsErr == nil) {
			t.Fatalf("got the settings %v and the error %v", settings, settingsErr)
		}
		if grants, err := parseGrants(data); err == nil && grants.For("a/b").NoSandbox {
			t.Error("a file switched the sandbox off")
		}
	})
}
