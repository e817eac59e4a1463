package saved

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/gate"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/reporters"
)

const (
	jsonPlan = `{"format_version": "1.2", "resource_changes": [
		{"address": "a.b", "change": {"actions": ["delete"], "before": {"id": "1"}}}]}`
	textPlan = "OpenTofu will perform the following actions:\n\n  # a.b will be destroyed\n" +
		"  - resource \"a\" \"b\" {\n      - id = \"1\" -> null\n    }\n\nPlan: 0 to add, 0 to change, 1 to destroy.\n"
	binaryPlan = "PK\x03\x04"
	pccHost    = `{"host": "web1", "state": "diff", "diff": {"full": {"total": 2, "only_in_self": ["File[/b]"],
		"resource_diffs": [{"resource": "File[/a]", "content": "@@ -1 +1 @@\n-a\n+b",
		  "parameters": "\n-    a => 1"}]}}}`
)

func TestNoPlanOfAFolderGoesMissing(t *testing.T) {
	for want, files := range map[string]testenv.Files{
		"plans/prod web1": {"pcc/web1/host.json": pccHost, "pcc/web1/catalog.json": "{}",
			"pcc/build.json":  `{"nodes": {}}`,
			"plans/prod.json": jsonPlan},
		"prod web1": {"host.json": pccHost, "prod.txt": textPlan,
			"compile.log": "Error: no"},
		"PROD test": {"PROD.JSON": jsonPlan, "test.Txt": textPlan},
		"a b": {"a/plan.json": jsonPlan, "a/default.tfplan": binaryPlan,
			"b/tfplan": textPlan},
		"b/plan.tfplan: this is a binary plan": {"a/plan.json": jsonPlan, "b/plan.tfplan": binaryPlan},
		"host.json: it holds JSON below other": {"host.json": "```json\n" + pccHost + "\n```\n"},
		"build.json: this JSON is not a plan":  {"prod.json": jsonPlan, "build.json": `{"job": 1}`},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, files)
		found, err := ReadResults(t.Context(), []string{dir})
		if err != nil {
			if !strings.HasPrefix(err.Error(), dir+"/"+want) {
				t.Errorf("got %v, want %s", err, want)
			}
			continue
		}
		names := slices.AppendSeq(slices.Sorted(maps.Keys(found.plans)), maps.Keys(found.hostsAfter))
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryReaderStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, text := range []string{jsonPlan, textPlan, "log\n" + jsonPlan} {
		if err := newResults(1).add(ctx, resultFile{}, []byte(text)); !errors.Is(err, context.Canceled) {
			t.Errorf("%.20q gave %v", text, err)
		}
	}
	for _, text := range []string{`{"a": {"x": 1}}`, "a: {x: 1}"} {
		if _, err := recognise(ctx, []byte(text)); !errors.Is(err, context.Canceled) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

// FuzzResults drives the readers of PCC's results and of saved reports, and prints whatever they accept.
func FuzzResults(f *testing.F) {
	for _, text := range []string{jsonPlan, pccHost, `{"host": "web1", "state": "error"}`} {
		dir := f.TempDir()
		testenv.Write(f, dir, testenv.Files{"saved": text})
		finders, err := Plans(f.Context(), []string{filepath.Join(dir, "saved")}, nil)
		if err != nil {
			f.Fatal(err)
		}
		result, err := diffing.Run(f.Context(), &diffing.Job{}, finders...)
		var saved bytes.Buffer
		if err != nil || reporters.JSON(&saved, result) != nil {
			f.Fatal(err)
		}
		f.Add([]byte(text))
		f.Add(bytes.Join(bytes.Fields(saved.Bytes()), []byte(" ")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		found := newResults(1)
		if found.add(t.Context(), resultFile{name: "root"}, data) != nil || found.Report == nil {
			return
		}
		gate.JudgeSaved(found.Report, config.Gate{ProtectedResources: config.Patterns{"a*"}})
		options := reporters.Options{}
		texts := []string{reporters.Markdown(found.Report, options), reporters.Gerrit(found.Report, options),
			reporters.Terminal(found.Report, false)}
		if err := reporters.HTML(io.Discard, found.Report); err != nil || slices.Contains(texts, "") {
			t.Errorf("a report that was accepted cannot be printed: %v", err)
		}
	})
}
