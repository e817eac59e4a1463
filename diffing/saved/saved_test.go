package saved

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/internal/testkit/testenv"
)

func compare(t *testing.T, files testenv.Files, before, after string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	engine, err := Pair(filepath.Join(dir, before), filepath.Join(dir, after))
	if err != nil {
		return strings.ReplaceAll(err.Error(), dir+"/", "")
	}
	report, err := diffing.Run(t.Context(), &diffing.Job{}, engine)
	if err != nil {
		t.Fatal(err)
	}
	var parts []string
	for _, target := range report.Targets {
		parts = append(parts, fmt.Sprint(target.Name, " ", target.State))
	}
	for _, edit := range report.Edits {
		parts = append(parts, edit.Address)
	}
	for _, failure := range report.Failures {
		parts = append(parts, failure.Message)
	}
	for _, note := range report.Notes {
		parts = append(parts, note.Text)
	}
	return strings.ReplaceAll(strings.Join(parts, "; "), dir+"/", "")
}

func catalog(host, mode string) string {
	return fmt.Sprintf(`{"name": %q, "resources": [{"type": "File", "title": "/a", "parameters": {"mode": %q}}]}`, host, mode)
}

func node(time, x int) string {
	return fmt.Sprintf(`{"__reclass__": {"name": "n1", "timestamp": %d}, "classes": ["a"], "parameters": {"x": %d}}`, time, x)
}

func isStartOf(want, got string) bool {
	start, shortened := strings.CutSuffix(want, "...")
	return shortened && strings.HasPrefix(got, start)
}

func TestTwoFiles(t *testing.T) {
	inventory := func(node string) string { return `{"__reclass__": {}, "classes": {}, "nodes": {"n1": ` + node + `}}` }
	for name, test := range map[string]struct{ before, after, want string }{
		"salt --static":        {`{"a": {"x": 1}, "b": {"x": 1}}`, `{"a": {"x": 2}, "c": {"x": 1}}`, "a changed; b removed; c added; x"},
		"salt without it":      {"{\"a\": {\"x\": 1}}\n{\"b\": {\"x\": 1}}\n", "b:\n  x: 2\na:\n  x: 1\n", "a unchanged; b changed; x"},
		"salt-api":             {`{"return": [{"a": {"x": 1}}]}`, `{"a": {"x": 1}}`, "a unchanged"},
		"salt-call":            {`{"local": {"x": 1}}`, `{"web1": {"x": 2}}`, "web1 changed; x"},
		"a bare pillar":        {"x: 1\n", "x: 2\n", "host changed; x"},
		"bare on one side":     {"a: {x: 1}\n", "a: {x: 1}\nb: 1\n", "host changed; b"},
		"bare against a name":  {"web1: {x: 1}\n", "x: 2\n", "web1 changed; x"},
		"_errors":              {`{"a": {"x": 1}}`, `{"a": {"_errors": ["No such SLS\npassword: hunter2"]}}`, "a broken; No such SLS"},
		"a silent minion":      {`{"a": {}, "b": {}}`, `{"a": {}, "b": "Minion did not return. [No response]"}`, "a unchanged; b unchecked; the minion gave no pillar..."},
		"masked by Salt":       {`{"a": {"x": "**********", "y": 0}}`, `{"a": {"x": "**********", "y": 0}}`, "a unchecked; every value was masked..."},
		"reclass --nodeinfo":   {node(1, 1), node(2, 1), "n1 unchanged"},
		"reclass --inventory":  {inventory(node(1, 1)), inventory(node(2, 2)), "n1 changed; x"},
		"fleetdiff render":     {`{"a": {"data": {"parameters": {"x": 1}}}, "b": {"data": {}}}`, `{"a": {"data": {"parameters": {"x": 2}}}, "b": {"error": "no"}}`, "a changed; b broken; x; no"},
		"a redacted render":    {`{"a": {"data": {"parameters": {"x": "‹secret›"}}}}`, `{"a": {"data": {"parameters": {"x": "‹secret›"}}}}`, "a unchanged; Secrets were hidden..."},
		"a date in both forms": {"x: 2020-01-02\ny: 1", `{"x": {"$date": "2020-01-02"}, "y": 1}`, "host unchanged"},
		"catalogs":             {catalog("web1", "0644"), catalog("web1", "0600"), "web1 changed; File[/a]"},
		"a failed compile":     {catalog("web1", "0644"), "", "web1 broken; The catalog is empty..."},
		"a catalog and a dump": {catalog("web1", "0644"), "x: 1\n", "after: it holds no Puppet catalog..."},
		"an empty dump":        {"x: 1\n", "\n", "after: it is empty"},
		"output for people":    {"a:\n    ----------\n    x:\n        1\n", "x: 1", "before: it is Salt's output for people..."},
		"appended runs":        {`{"a": {}} {"a": {}}`, `{"a": {}}`, "before: two of its JSON documents have the same key..."},
		"cut off":              {"{\"a\": {}}\n{\"b\": {\n", `{"a": {}}`, "before: not valid JSON after line 2"},
		"several and one":      {`{"local": {}}`, `{"a": {}, "b": {}}`, "one of before and after holds several hosts..."},
	} {
		if got := compare(t, testenv.Files{"before": test.before, "after": test.after}, "before", "after"); got != test.want && !isStartOf(test.want, got) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTwoFolders(t *testing.T) {
	for want, files := range map[string]testenv.Files{
		"a changed; b.x removed; c added; site/d unchanged; db:x": {
			"old/a.yml": "db: {x: 1}", "new/a.json": `{"a": {"db": {"x": 2}}}`, "old/b.x.yaml": "x: 1", "new/c.json": `{"local": {}}`,
			"old/site/d.json": node(1, 1), "new/site/d.json": node(2, 1), "new/README.md": "", "new/.hidden/e.json": "", "new/._a.json": "",
		},
		"a broken; b changed; File[/a]; The catalog is empty, as after a failed compile": {
			"old/a.json": catalog("a", "1"), "new/a.json": "", "old/b.json": catalog("b", "1"), "new/b.json": catalog("b", "2"),
		},
		"a unchecked; b changed; x; new/a.yml: it is empty":      {"old/a.yml": "x: 1", "new/a.yml": "", "old/b.yml": "x: 1", "new/b.yml": "x: 2"},
		"reading old: both a.json and a.yml are for a; keep one": {"old/a.yml": "", "old/a.json": "", "new/a.yml": ""},
		"reading new: it holds no .json, .yaml or .yml file":     {"old/a.yml": "", "new/a.txt": ""},
		"old and new must be two files or two folders":           {"old/a.yml": "", "new": ""},
	} {
		if got := compare(t, files, "old", "new"); got != want {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
}

func FuzzDumps(f *testing.F) {
	for _, seed := range []string{node(1, 1), `{"a": {"data": {"parameters": {"x": {"$bytes": "AA=="}}}}} {"b": {"error": 1}}`, "a: &x {_errors: [1]}\nb: *x\n", `{"return": [{"local": {}}]}`} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		_, _ = readOneHost(file{"a", []byte(before)})
		hosts, err := readDumps([2]file{{"before", []byte(before)}, {"after", []byte(after)}})
		if err != nil {
			return
		}
		for name, load := range hosts[1] {
			if snapshot, err := load(); (snapshot == nil) == (err == nil) {
				t.Errorf("%s has the snapshot %v and the error %v", name, snapshot, err)
			}
		}
	})
}
