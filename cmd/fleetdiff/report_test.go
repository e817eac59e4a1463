package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

func savedPlan(changes ...string) string {
	return `{"format_version": "1.2", "resource_changes": [` + strings.Join(changes, ",") + "]}"
}

const (
	savedDelete = `{"address": "a_firewall.public", "change": {"actions": ["delete"], "before": {"name": "public"}}}`
	savedShrink = `{"address": "a_disk.data", "change": {"actions": ["delete", "create"], "before": {"size": 4000}, "after": {"size": 100}, "replace_paths": [["size"]]}}`
)

func TestReportReadsSavedFiles(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if _, err := writer.Write([]byte("\ufeff" + savedPlan(savedDelete))); err != nil || writer.Close() != nil {
		t.Fatal("zipping failed")
	}
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"change/envs/prod/plan.json": savedPlan(savedDelete, savedShrink), "change/envs/test.txt": "No changes. Your infrastructure matches the configuration.",
		"main/envs/prod/plan.json": savedPlan(savedDelete), "main/envs/test.json": savedPlan(), "zipped.json.gz": zipped.String(),
		"pcc/web1/host.json": `{"host": "web1", "state": "error"}`, "pcc/web1/catalog.json": "{}",
		"allow.yml": "gate: {allow: [delete]}", "state.json": `{"format_version": "1.0", "values": {}}`,
		"future.json": `{"version": 2, "verdict": {}}`, "damaged.json": `{"version": 1, "verdict": {"pass": true}, "targets": [], "edits": [{}]}`,
	})
	for args, want := range map[string]struct {
		exit int
		says string
	}{
		"change --base-plan main":                                          {1, "would also destroy 1 resource"},
		"change/envs/prod/plan.json --base-plan zipped.json.gz":            {1, "would also destroy 1 resource"},
		"change/envs/prod/plan.json change/envs/test.txt --base-plan main": {1, "would also destroy 1 resource"},
		"prod=zipped.json.gz --base-plan main/envs/prod/plan.json":         {0, "would also destroy 1 resource"},
		"envs/test=change/envs/test.txt --base-plan main":                  {1, "but not the change's"},
		"zipped.json.gz":                    {1, "a_firewall.public"},
		"zipped.json.gz --config allow.yml": {0, "a_firewall.public"},
		"pcc":                               {1, "web1"},
		"zipped.json.gz zipped.json.gz":     {2, "two plans are called"},
		"zipped.json.gz --base-plan pcc":    {2, "only Terraform plans"},
		"state.json":                        {2, "state.json: this JSON is not a plan"},
		"future.json":                       {2, "version 2"},
		"damaged.json":                      {2, "damaged"},
		"absent.json":                       {2, "absent.json"},
		"-":                                 {2, "empty"},
	} {
		got := testenv.Fleetdiff(t, dir, nil, strings.Fields("report "+args)...)
		if got.Exit != want.exit || !strings.Contains(got.Stdout+got.Stderr, want.says) {
			t.Errorf("report %s: want status %d and %q, got %+v", args, want.exit, want.says, got)
		}
	}

	first := testenv.Fleetdiff(t, dir, nil, "report", "change", "--base-plan", "main", "--out", "out", "--format", "markdown")
	if again := testenv.Fleetdiff(t, dir, nil, "report", "out/report.json", "--format", "markdown"); again != first {
		t.Errorf("a saved report prints\n%+v\ninstead of\n%+v", again, first)
	}
}

func TestReportOnALargePlanLeadsWithWhatDestroys(t *testing.T) {
	changes := make([]string, 5000)
	for i := range changes {
		changes[i] = fmt.Sprintf(`{"address": "a_server.web[%d]", "change": {"actions": ["update"], "before": {"name": "%[1]d", "agent": 1}, "after": {"name": "%[1]d", "agent": %d}}}`,
			i, 2+i%2*i) // half are alike, and half all differ
	}
	changes[2500], changes[2501] = savedDelete, savedShrink
	file := filepath.Join(t.TempDir(), "prod.json")
	if err := os.WriteFile(file, []byte(savedPlan(changes...)), 0o600); err != nil {
		t.Fatal(err)
	}
	comment := testenv.Fleetdiff(t, "", nil, "report", file, "--format", "markdown").Stdout
	top := strings.Join(strings.SplitN(comment, "\n", 16)[:15], "\n")
	if len(comment) > 65_000 || !strings.Contains(top, "a_firewall.public") || !strings.Contains(top, "size 4000 -> 100") {
		t.Errorf("the comment has %d bytes, and starts:\n%s", len(comment), top)
	}
}
