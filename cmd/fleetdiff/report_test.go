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
	savedShrink = `{"address": "a_disk.data", "change": {"actions": ["delete", "create"],
		"before": {"size": 4000}, "after": {"size": 100}, "replace_paths": [["size"]]}}`
)

func TestReportReadsAZippedPlanWithAByteOrderMark(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if _, err := writer.Write([]byte("\ufeff" + savedPlan(savedDelete))); err != nil || writer.Close() != nil {
		t.Fatal("zipping failed")
	}
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"main.json.gz": zipped.String(),
		"prod.json": savedPlan(savedDelete, savedShrink)})
	for args, want := range map[string]string{
		"main.json.gz":                       "a_firewall.public",
		"prod.json --base-plan main.json.gz": "would also destroy 1 resource",
	} {
		got := testenv.Fleetdiff(t, dir, nil, strings.Fields("report "+args)...)
		if got.Exit != 1 || !strings.Contains(got.Stdout, want) {
			t.Errorf("report %s: want status 1 and %q, got %+v", args, want, got)
		}
	}
}

func TestReportOnALargePlanLeadsWithWhatDestroys(t *testing.T) {
	changes := make([]string, 5000)
	for i := range changes {
		changes[i] = fmt.Sprintf(`{"address": "a_server.web[%d]", "change": {"actions": ["update"],
			"before": {"name": "%[1]d", "agent": 1}, "after": {"name": "%[1]d", "agent": %d}}}`,
			i, 2+i%2*i) // half are alike, and half all differ
	}
	changes[2500], changes[2501] = savedDelete, savedShrink
	file := filepath.Join(t.TempDir(), "prod.json")
	if err := os.WriteFile(file, []byte(savedPlan(changes...)), 0o600); err != nil {
		t.Fatal(err)
	}
	comment := testenv.Fleetdiff(t, "", nil, "report", file, "--format", "markdown").Stdout
	top := strings.Join(strings.SplitN(comment, "\n", 16)[:15], "\n")
	if len(comment) > 65_000 || !strings.Contains(top, "a_firewall.public") ||
		!strings.Contains(top, "size 4000 -> 100") {
		t.Errorf("the comment has %d bytes, and starts:\n%s", len(comment), top)
	}
}
