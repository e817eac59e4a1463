package puppet_test

import (
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/diffing/puppet/pcc"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/input"
	"fleetdiff/internal/testkit/testenv"
)

func compare(t *testing.T, before, after *engine.Snapshot) *report.Report {
	t.Helper()
	only := func(snapshot *engine.Snapshot) map[string]engine.Loader {
		return map[string]engine.Loader{"host": func() (*engine.Snapshot, error) { return snapshot, nil }}
	}
	return run(t, &diffing.Job{KeepItems: true}, engine.Saved(puppet.Info(), only(before), only(after)))
}

const smallCatalog = `{"name": "web", "resources": [{"type": "File", "title": "/a", "parameters": {"content": "one"}}]}`

func TestReadCatalog(t *testing.T) {
	for name, text := range map[string]string{
		"bare": smallCatalog,
		"below log lines": "\x1b[mNotice: Compiled catalog for web {in 1 second}\x1b[0m\nWarning: old\n" +
			"   (location: x)\n" + smallCatalog + "\n",
		"wrapped":   `{"document_type": "Catalog", "data": ` + smallCatalog + `}`,
		"with CRLF": "Info: Loading facts\r\n" + strings.ReplaceAll(smallCatalog, "{", "{\r\n"),
	} {
		host, snapshot, err := catalog.Read([]byte(text))
		if err != nil || host != "web" || snapshot.Items[0].Value.Get("content").Str() != "one" ||
			!catalog.Is([]byte(text)) {
			t.Errorf("%s: got %q, %+v, %v", name, host, snapshot, err)
		}
	}
	for text, want := range map[string]string{
		smallCatalog[:50]:                  "cut short",
		smallCatalog + "\n" + smallCatalog: "more than one catalog",
		`{"name": "web"}`:                  `no "resources"`,
		`{"resources": null}`:              `no "resources"`,
		`{"resources": [null]}`:            "needs a type",
		`{"resources": [{"type": "A"}]}`:   "a title",
		`{"resources": {}}`:                `no "resources"`,
		`{"resources": [{"title": "a"}]}`:  "needs a type",
		"resources: []\n":                  "--render-as json",
		`{"resources": [{"type": "A", "title": "a"}, {"type": "A", "title": "a"}]}`: "A[a] twice",
	} {
		if _, _, err := catalog.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if catalog.Is([]byte(`{"web": {"resources": [{"type": "a", "title": "b"}]}}`)) ||
		catalog.Is([]byte("key: value\n")) {
		t.Error("a pillar passes for a catalog")
	}
}

func TestSavedErrorsAreProblems(t *testing.T) {
	const failure = "Error: Evaluation Error: Error while evaluating a Function Call, " +
		"Could not find class ::gone for web " +
		"(file: /etc/puppet/code/environments/production/site/a.pp, line: 6, column: 3) on node web\n"
	_, snapshot, err := catalog.Read([]byte(strings.Repeat(failure, 4)))
	must(t, err)
	p := snapshot.Problems
	if len(p) != 1 || p[0].Message != "Could not find class ::gone" || p[0].File != "site/a.pp" || p[0].Line != 6 {
		t.Errorf("got %+v", p)
	}
}

func TestLatin1BytesStillCompare(t *testing.T) {
	_, before, err := catalog.Read([]byte(strings.Replace(smallCatalog, "one", "caf\xe9", 1)))
	must(t, err)
	_, after, err := catalog.Read([]byte(strings.Replace(smallCatalog, "one", "caf\xe8", 1)))
	must(t, err)
	wantText(t, everything(t, compare(t, before, after)), `xe9`, `xe8`)
}

func readPCC(t *testing.T, data []byte) *report.Report {
	t.Helper()
	_, before, after, err := pcc.Read(data)
	must(t, err)
	return compare(t, before, after)
}

func TestPCCSamples(t *testing.T) {
	for name, percent := range map[string]float64{"deploy1003": 0.01, "wdqs-test1001": 0.09, "ml-serve1014": 0.19} {
		data, err := input.ReadFile(testenv.Shared(t, "samples/pcc-"+name+".json"))
		must(t, err)
		report := readPCC(t, data)
		if got := report.Targets[0].Percent; got != percent {
			t.Errorf("%s: got %v%%, want %v%%", name, got, percent)
		}
		if name != "deploy1003" {
			continue
		}
		class := edit(t, report, "Class[Profile::Kubernetes::Deployment_server::Global_config]")
		if len(class.Fields) != 1 || !strings.Contains(class.Fields[0].Path, "dse-k8s-codfw") ||
			len(strings.Join(class.Fields[0].Lines(), "")) > 200 {
			t.Errorf("got %+v", class.Fields)
		}
	}
}

const smallPCC = `{"host": "web", "state": "core_diff", "diff": {"full": {
	"total": 10, "only_in_self": ["Package[gone]"], "only_in_other": [], "resource_diffs": [
	{"resource": "Exec[e]", "parameters": "--- a\n+++ b\n\n-    cwd     => /\n` +
	`@@\n-    command => one\ntwo\n+    command => one\nthree\n@@\n-    tries   => 1\n+    tries   => 1\n"},
	{"resource": "Class[C]", "parameters": "--- a\n+++ b\n\n@@\n` +
	`-    h => {'a': [1, None], 'b': \"it's \\xe9\", 's': {'__ptype': 'Sensitive', '__pvalue': 'hush1'}}\n` +
	`+    h => {'a': [1, None], 'b': 'new', 's': {'__ptype': 'Sensitive', '__pvalue': 'hush2'}}\n"},
	{"resource": "File[/f]", "content": "--- a\n+++ b\n@@ -40,2 +40,2 @@\n same\n--- dashes\n+++ pluses"},
	{"resource": "Concat::Fragment[x]"}]}}}`

func TestReadPCC(t *testing.T) {
	result := readPCC(t, []byte(smallPCC))
	if target := result.Targets[0]; target.Changed != 5 || target.Total != 10 {
		t.Errorf("got %+v", target)
	}
	text := everything(t, result)
	wantText(t, text, "delete Package[gone]", "three", "of another type", "it's é",
		"-- dashes", "++ pluses", "PCC does not show how")
	wantNone(t, text, "hush")
	states := map[string]report.State{"noop": report.Unchanged, "error": report.Broken, "fail": report.Failing}
	for state, want := range states {
		wantState(t, readPCC(t, []byte(`{"host": "web", "state": "`+state+`"}`)), want, "host")
	}
	for _, text := range []string{`{"host": "web", "state": "diff"}`,
		`{"host": "web", "state": "cancelled"}`, `{"host": "web", "state": "new"}`,
		`{"state": "noop"}`, strings.Replace(smallPCC, "10", "9999999999", 1)} {
		if _, _, _, err := pcc.Read([]byte(text)); err == nil {
			t.Errorf("%.50s was accepted", text)
		}
	}
}

func wantDistinct(t *testing.T, snapshot *engine.Snapshot) {
	t.Helper()
	seen := map[string]bool{}
	for _, item := range snapshot.Items {
		if seen[item.Address] || item.Value == nil {
			t.Errorf("%s is repeated or has no value", item.Address)
		}
		seen[item.Address] = true
	}
}

func FuzzReadCatalog(f *testing.F) {
	f.Add([]byte(smallCatalog))
	f.Add([]byte(`{"resources":[{"type":"Class","title":"A","sensitive_parameters":["a"],` +
		`"parameters":{"a":{"__ptype":"Hash","__pvalue":[1,2]}}}],"edges":[{"source":"B","target":"Class[A]"}]}`))
	f.Add([]byte("Error: x (file: /a/environments/p/b.pp, line: 1)\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		catalog.Is(data)
		if _, snapshot, err := catalog.Read(data); err == nil {
			wantDistinct(t, snapshot)
		}
	})
}

func FuzzReadPCC(f *testing.F) {
	f.Add([]byte(smallPCC))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, before, after, err := pcc.Read(data); err == nil {
			wantDistinct(t, before)
			wantDistinct(t, after)
		}
	})
}
