package grains

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func describeMinions(tree *git.Tree, place string, grants config.Grants) string {
	minions, err := Find(context.Background(), tree, place, grants)
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(minions)) {
		if _, grains, problem := minions[name].Grains(); problem != nil {
			parts = append(parts, problem.String())
		} else {
			parts = append(parts, string(grains.AppendJSON(nil)))
		}
	}
	return strings.Join(parts, " ")
}

func folderOf(t *testing.T, files testenv.Files) (string, *git.Tree) {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	tree, err := git.Folder(dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir, tree
}

func TestSavedGrains(t *testing.T) {
	const one, two = `{"id":"a.x","os":"D"}`, `{"id":"a.x","os":"D"} {"id":"b","os":"E"}`
	for name, test := range map[string]struct {
		files testenv.Files
		want  string
	}{
		"bare": {testenv.Files{"grains/a.x.yml": "os: D\n", "grains/README.md": "",
			"grains/.hidden.yml": ""}, one},
		"from salt":       {testenv.Files{"grains/site/a.x.json": `{"a.x": {"os": "D"}}`}, one},
		"from salt-call":  {testenv.Files{"grains/a.x.yaml": "local:\r\n  os: D\r\n"}, one},
		"capitals":        {testenv.Files{"grains/a.x.YAML": "os: D\n"}, one},
		"byte-order mark": {testenv.Files{"grains/a.x.json": "\ufeff{\"os\": \"D\"}"}, one},
		"one file":        {testenv.Files{"grains.yml": "a.x: {os: D}\nb: {os: E}\n"}, two},
		"one file, no static": {testenv.Files{"grains.json": `{"a.x": {"os": "D"}}` + "\n" + `{"b": {"os": "E"}}`},
			two},
		"one salt-call": {testenv.Files{"grains.json": `{"local": {"id": "a.x", "os": "D"}}`}, one},
		"a date": {testenv.Files{"grains/a.yml": "built: 2020-01-02\n"},
			`{"built":"2020-01-02","id":"a"}`},
		"no answer": {testenv.Files{"grains.json": `{"b": "Minion did not return."}`},
			"grains.json: its grains cannot be read: the minion gave none"},
		"under its full id": {testenv.Files{"grains/a.json": `{"a.x": {"os": "D"}}`}, one},
		"under another id":  {testenv.Files{"grains/site.yml": "b: {id: b, os: E}"}, `{"id":"b","os":"E"}`},
		"from salt-api": {testenv.Files{"grains.json": `{"return": [{"a.x": {"os": "D"}, "b": {"os": "E"}}]}`},
			two},
		"one grain, a map": {testenv.Files{"grains/a.yml": "ec2: {zone: b}"}, `{"ec2":{"zone":"b"},"id":"a"}`},
		"an error": {testenv.Files{"grains/a.yml": "ERROR: No return received"},
			"grains/a.yml: its grains cannot be read: it holds a program's"},
		"false": {testenv.Files{"grains/a.json": `{"a.x": false}`},
			"grains/a.json: its grains cannot be read: the minion gave none"},
		"timed out": {testenv.Files{"grains.json": `{"a": {}, "b": {"saltversion": "3006"}}`},
			"grains.json: its grains cannot be read: they are empty"},
		"only a name": {testenv.Files{"grains.json": `{"a": {}}`}, `{"id":"a"}`},
		"several in a folder": {testenv.Files{"grains/all.yml": "a: {id: a}\nb: {id: b}"},
			"grains/all.yml: its grains cannot be read: it holds the answers of 2"},
		"broken": {testenv.Files{"grains/a.yml": "os: D\nb: c: d\n"},
			"grains/a.yml:2: its grains cannot be read: not valid YAML"},
		"twice": {testenv.Files{"grains/a.yml": "", "grains/a.json": ""},
			"both grains/a.json and grains/a.yml hold the grains of a"},
		"no names": {testenv.Files{"grains.json": `{"id": "a"}`},
			"reading the grains in grains.json: it must map each minion's id"},
	} {
		_, tree := folderOf(t, test.files)
		if got := describeMinions(tree, "", config.Grants{}); !strings.HasPrefix(got, test.want) ||
			test.want[0] == '{' && got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestGrainsOutsideNeedAGrant(t *testing.T) {
	dir, _ := folderOf(t, testenv.Files{"granted/a.yml": "os: D\n", "granted.yml": "b: {}\n"})
	grants := config.Grants{Paths: []string{dir + "/granted"}}
	for place, want := range map[string]string{"/granted": `{"id":"a","os":"D"}`, "/granted.yml": "has not granted",
		"/granted/../granted.yml": "has not granted"} {
		if got := describeMinions(nil, dir+place, grants); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", place, got)
		}
	}
}

func FuzzGrains(f *testing.F) {
	for _, seed := range []string{`{"a.x": {"id": "a.x", "os": "D"}} {"b": false}`,
		`{"return": [{"local": {"id": "a"}}]}`,
		`{"a": {"ret": {"os": "D"}, "retcode": 0}}`, "id: a\nbuilt: 2020-01-02\n", "a: Minion did not return.\n",
		"ERROR: No return"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := dump.Read(t.Context(), data)
		if err != nil {
			return
		}
		fleet, _ := splitMinions(t.Context(), "grains.json", saved, nil)
		alone := &Minion{Name: "a", read: func() (answer, error) { return grainsOfOne("a", saved) }}
		for _, m := range append(slices.Collect(maps.Values(fleet)), alone) {
			if _, grains, problem := m.Grains(); (problem == nil) != (grains.Get("id") != nil) {
				t.Errorf("got the grains %s and the problem %v", grains.AppendJSON(nil), problem)
			}
		}
	})
}
