package saved

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func compare(t *testing.T, files testenv.Files, before, after string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	settings, err := config.Parse("settings", []byte(files["settings"]))
	if err != nil {
		t.Fatal(err)
	}
	pair, err := Pair(t.Context(), settings, filepath.Join(dir, before), filepath.Join(dir, after))
	if err != nil {
		return strings.ReplaceAll(err.Error(), dir+"/", "")
	}
	report, err := diffing.Run(t.Context(), &diffing.Job{Settings: *settings, Notes: pair.Notes}, pair.Finder)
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

func catalogOf(host, mode string) string {
	return fmt.Sprintf(`{"name": %q, "resources": [{"type": "File", "title": "/a", "parameters": {"mode": %q}}]}`, host,
		mode)
}

func node(time, x int) string {
	return fmt.Sprintf(`{"__reclass__": {"name": "n1", "timestamp": %d}, "classes": ["a"], "parameters": {"x": %d}}`,
		time, x)
}

func isStartOf(want, got string) bool {
	start, shortened := strings.CutSuffix(want, "...")
	return shortened && strings.HasPrefix(got, start)
}

func TestTwoFiles(t *testing.T) {
	inventory := func(node string) string { return `{"__reclass__": {}, "classes": {}, "nodes": {"n1": ` + node + `}}` }
	for name, test := range map[string]struct{ before, after, want string }{
		"salt --static": {`{"a": {"x": 1}, "b": {"x": 1}}`, `{"a": {"x": 2}, "c": {"x": 1}}`,
			"a changed; b removed; c added; x; x"},
		"salt without it": {"{\"a\": {\"x\": 1}}\n{\"b\": {\"x\": 1}}\n", "b:\n  x: 2\na:\n  x: 1\n",
			"a unchanged; b changed; x"},
		"salt-api":            {`{"return": [{"a": {"x": 1}}]}`, `{"a": {"x": 1}}`, "a unchanged"},
		"salt-call":           {`{"local": {"x": 1}}`, `{"web1": {"x": 2}}`, "web1 changed; x"},
		"a bare pillar":       {"x: 1\n", "x: 2\n", "host changed; x"},
		"bare on one side":    {"a: {x: 1}\n", "a: {x: 1}\nb: 1\n", "host changed; b"},
		"bare against a name": {"web1: {x: 1}\n", "x: 2\n", "web1 changed; x"},
		"_errors": {`{"a": {"x": 1}}`, `{"a": {"_errors": ["No such SLS\npassword: hunter2"]}}`,
			"a broken; No such SLS"},
		"a silent minion": {`{"a": {}, "b": {}}`, `{"a": {}, "b": "Minion did not return. [No response]"}`,
			"a unchanged; b unchecked; after: the minion gave no pillar..."},
		"masked by Salt": {`{"a": {"x": "**********", "y": 0}}`, `{"a": {"x": "**********", "y": 0}}`,
			"a unchecked; before: every string was masked..."},
		"reclass --nodeinfo":  {node(1, 1), node(2, 1), "n1 unchanged"},
		"reclass --inventory": {inventory(node(1, 1)), inventory(node(2, 2)), "n1 changed; x"},
		"fleetdiff render": {`{"a": {"data": {"parameters": {"x": 1}}}, "b": {"data": {}}}`,
			`{"a": {"data": {"parameters": {"x": 2}}}, "b": {"error": "no"}}`, "a changed; b broken; x; no"},
		"a redacted render": {`{"a": {"data": {"parameters": {"x": "‹secret›"}}}}`,
			`{"a": {"data": {"parameters": {"x": "‹secret›"}}}}`, "a unchanged; Secrets were hidden..."},
		"a date in both forms": {"x: 2020-01-02\ny: 1", `{"x": {"$date": "2020-01-02"}, "y": 1}`, "host unchanged"},
		"catalogs":             {catalogOf("web1", "0644"), catalogOf("web1", "0600"), "web1 changed; File[/a]"},
		"a failed compile":     {catalogOf("web1", "0644"), "", "web1 broken; The catalog is empty..."},
		"a catalog and a dump": {catalogOf("web1", "0644"), "x: 1\n", "after: it holds no Puppet catalog..."},
		"an empty dump":        {"x: 1\n", "\n", "after: it is empty"},
		"output for people": {"a:\n    ----------\n    x:\n        1\n", "x: 1",
			"before: it is Salt's output for people..."},
		"appended runs": {`{"a": {}} {"a": {}}`, `{"a": {}}`,
			"before: two of its JSON documents have the same key..."},
		"cut off": {"{\"a\": {}}\n{\"b\": {\n", `{"a": {}}`, "before: line 3: the JSON is cut short..."},
		"a no-break space": {"a: 1\nb:\u00a02\nc: 3\n", "a: 1",
			"before: line 2: not valid YAML: could not find expected ':'; line 2 has a no-break space after its key"},
		"a Markdown fence": {"```yaml\na: 1\n```\n", "a: 1",
			"before: not valid YAML: found character that cannot start any token; remove the Markdown fence around it"},
		"several and one": {`{"local": {}}`, `{"a": {}, "b": {}}`,
			"one of before and after holds several hosts..."},
	} {
		got := compare(t, testenv.Files{"before": test.before, "after": test.after}, "before", "after")
		if got != test.want && !isStartOf(test.want, got) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTwoFolders(t *testing.T) {
	const skipped = "Skipped, as neither a catalog nor a .json, .yaml or .yml file: "
	for want, files := range map[string]testenv.Files{
		"a unchanged; b.example.org changed; File[/a]; " + skipped + "`new/c.err`.": {
			"old/a.json": catalogOf("a", "1"), "new/a.json": catalogOf("a", "1"), "new/c.err": "Killed",
			"old/b.example.org": catalogOf("b", "1"), "new/b.example.org": catalogOf("b", "2"),
		},
		"a changed; b.x removed; c added; site/d unchanged; db:x; " + skipped + "`new/README.md`.": {
			"old/a.yml": "db: {x: 1}", "new/a.json": `{"a": {"db": {"x": 2}}}`, "old/b.x.yaml": "x: 1",
			"new/c.json":      `{"local": {"x": 1}}`,
			"old/site/d.json": node(1, 1), "new/site/d.json": node(2, 1), "new/README.md": "", "new/.hidden/e.json": "",
			"new/._a.json": "",
		},
		"a broken; b changed; File[/a]; The catalog is empty, as after a failed compile": {
			"old/a.json": catalogOf("a", "1"), "new/a.json": "", "old/b.json": catalogOf("b", "1"),
			"new/b.json": catalogOf("b", "2"),
		},
		"a unchecked; b changed; x; new/a.yml: it is empty": {"old/a.yml": "x: 1", "new/a.yml": "",
			"old/b.yml": "x: 1", "new/b.yml": "x: 2"},
		"reading old: both a.json and a.yml are for a; keep one": {"old/a.yml": "", "old/a.json": "", "new/a.yml": ""},
		"reading new: it holds no .json, .yaml or .yml file":     {"old/a.yml": "", "new/a.txt": ""},
		"old and new must be two files or two folders":           {"old/a.yml": "", "new": ""},
	} {
		if got := compare(t, files, "old", "new"); got != want {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
}

func TestMinionsThatGaveNoPillar(t *testing.T) {
	const refusal = `"ERROR executing 'pillar.items': The following keyword arguments are not valid: unmask=True"`
	for name, test := range map[string]struct{ before, after, want string }{
		"false from salt-api": {`{"return": [{"a": {"x": 1}, "b": false}]}`,
			`{"return": [{"a": {"_errors": ["no"]}, "b": false}]}`, "a broken; b unchecked; ..."},
		"false by its name": {`{"web1": {"x": 1}, "web2": false}`, `{"web1": {"x": 2}, "web2": false}`,
			"web1 changed; web2 unchecked; x; ..."},
		"false by its peers": {`{"a": {"x": 1}, "b": {"x": 1}, "c": false}`,
			`{"a": {"x": 1}, "b": {"x": 1}, "c": false}`, "a unchanged; b unchanged; c unchecked; ..."},
		"false this time": {`{"a": {"x": 1}, "b": {"y": 1}}`, `{"a": {"x": 1}, "b": false}`,
			"a unchanged; b unchecked; ..."},
		"all false": {`{"a": false}`, `{"a": false}`, "a unchecked; ..."},
		"false is a value": {`{"ntp": {"x": 1}, "debug": false}`, `{"ntp": {"x": 2}, "debug": false}`,
			"host changed; ntp:x; " + noteAsKeys},
		"any other answer": {`{"a1": {"x": 1}, "a2": {"x": 1}, "a3": true, "a4": []}`,
			`{"a1": {"x": 1}, "a2": {"x": 1}, "a3": ""}`,
			"a1 unchanged; a2 unchanged; a3 unchecked; a4 unchecked; ..."},
		"salt-ssh's silence": {`{"a": {"x": 1}}`,
			`{"a": "Target 'a' did not return any data, probably due to an error."}`,
			"a unchecked; after: the minion gave no pillar when the file was saved: it did not answer"},
		"salt-api's message": {`{"return": ["No minions matched the target."]}`, `{"a": {}}`,
			"before: it holds an error in place of data..."},
		"an unknown wrapping": {`{"jid": 1, "data": {"a": {"x": 1}}}`, `{"jid": 2, "data": {"a": {"_errors": ["no"]}}}`,
			"host unchecked; after: it holds a minion's error..."},
		"false becomes true": {`{"debug": false}`, `{"debug": true}`, "host changed; debug"},
		"a sentence is too": {`{"ntp": {"x": 1}, "motd": "good day"}`, `{"ntp": {"x": 1}, "motd": "bad day"}`,
			"host changed; motd"},
		"only errors": {`{"a": ` + refusal + `}`, `{"a": ` + refusal + `}`,
			"a unchecked; before: the minion gave no pillar when the file was saved: it refused `unmask=True`..."},
		"an unknown error": {"web1: {x: 1}\nweb2: it went wrong\n", "web1: {x: 1}\nweb2: [it went wrong]\n",
			"web1 unchanged; web2 unchecked; ..."},
		"one named minion": {"a: {x: 1}\nb: {x: 1}\nweb2: no luck\n", "a: {x: 1}\nb: {x: 1}\nweb2: no luck\n",
			"a unchanged; b unchanged; web2 unchecked; ..."},
		"salt-call's error": {`{"local": "it went wrong"}`, `{"local": "it went wrong"}`, "host unchecked; ..."},
		"--full-return": {`{"a": {"ret": {"x": 1}, "retcode": 0, "jid": "1"}}`,
			`{"a": {"ret": {"_errors": ["no"]}, "retcode": 1}}`, "a broken; no"},
		"salt-ssh": {`{"a": {"stderr": "denied", "retcode": 255}}`,
			`{"a": {"stderr": "denied", "retcode": 255}}`, "a unchecked; ..."},
		"timed out": {`{"a": {"x": 1}, "b": {"x": 1}}`, `{"a": {"x": 1}, "b": {}}`,
			"a unchanged; b unchecked; after: the minion's pillar is now empty..."},
		"empty before":    {`{"a": {}}`, `{"a": {"x": 1}}`, "a changed; x; A saved pillar is empty..."},
		"nobody answered": {`{"return": [{}]}`, `{"return": [{}]}`, "before: no minion had answered..."},
		"nothing at all":  {`{}`, `{}`, "before and after hold no host and no key"},
		"strings masked": {`{"a": {"x": "**********", "y": 80}}`, `{"a": {"x": "**********", "y": 80}}`,
			"a unchecked; ..."},
		"some masked": {`{"a": {"x": "**********", "y": "z"}}`, `{"a": {"x": "**********", "y": "z"}}`,
			"a unchanged; Some values are..."},
		"appended YAML": {"a: {x: 1}\na: {x: 2}\n", "a: {x: 2}\n", "before: it lists a host twice..."},
	} {
		got := compare(t, testenv.Files{"before": test.before, "after": test.after}, "before", "after")
		if got != test.want && !isStartOf(test.want, got) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAKeyThatARuleNamesIsNoMinion(t *testing.T) {
	for _, test := range []struct{ first, second, settings, want string }{
		{"passwords", "ntp", "", "host changed; passwords:db"},
		{"s3_credentials", "ec2", "", "host changed; s3_credentials:db"},
		{"app", "ntp", "secrets: {keys: [app]}", "host changed; app:db"},
		{"sudo", "ntp", "gate: {protected_resources: ['sudo:*']}", "host changed; sudo:db"},
		{"web", "mail", "gate: {protected_resources: ['*:db']}", "mail unchanged; web changed; db"},
		{"secrets1", "web1", "", "secrets1 changed; web1 unchanged; db"},
	} {
		pillar := func(text string) string {
			return fmt.Sprintf("%s: {db: %s}\n%s: {db: a}\n", test.first, text, test.second)
		}
		files := testenv.Files{"before": pillar("old"), "after": pillar("new"), "settings": test.settings}
		if got := compare(t, files, "before", "after"); got != test.want {
			t.Errorf("%s: got %q, want %q", test.first, got, test.want)
		}
	}
}

func TestWhatIsNoDumpIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"ERROR: No return received\n":                            "a program's message",
		"sudo: a password is required\n":                         "a program's message",
		"Notice: Compiled catalog for a\n":                       "a program's message",
		`{"error": "Unauthorized"}`:                              "a program's message",
		`{"status": 401, "return": "Please log in"}`:             "a program's message",
		"No minions matched the target. No command was sent.\n":  "matched no minion",
		`{"format_version": "1.2", "resource_changes": []}`:      "Terraform plan",
		`{"terraform_version": "1.9.0", "lineage": "a"}`:         "Terraform state",
		`{"certname": "a", "resources": {"href": "/resources"}}`: "lists no resources",
		`{"web1": ` + catalogOf("web1", "0644") + `}`:            "parts of a Puppet catalog",
		"[1]":                 "neither",
		`{"a": "x" hunter2}`:  "line 1: not valid JSON at column 11",
		"a: 1\nb: *hunter2\n": "line 2: not valid YAML: an alias",
		"a: 1\nb: !hunter2\n": "line 2: a YAML tag",
	} {
		got := compare(t, testenv.Files{"before": text, "after": text}, "before", "after")
		if !strings.Contains(got, "before: ") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestEachFileOfAFolderIsRecognisedByItself(t *testing.T) {
	const warning = "/usr/lib/ruby/util.rb:461: warning: obsolete\n"
	for want, files := range map[string]testenv.Files{
		"a unchecked; b changed; File[/a]; old/a.json: it holds no Puppet catalog, as other files here do": {
			"old/a.json": `{"job": 1}`, "new/a.json": `{"job": 1}`, "old/b.json": catalogOf("b", "1"),
			"new/b.json": catalogOf("b", "2"),
		},
		"a changed; File[/a]": {
			"old/a.json": warning + catalogOf("a", "1"),
			"new/a.yml":  "name: a\nresources:\n- {type: File, title: /a}\n",
		},
		"web1 broken; no": {"old/web1.json": `{"web1.example.org": {"x": 1}}`,
			"new/web1.json": `{"other": {"_errors": ["no"]}}`},
		"web1 changed; x": {"old/web1.json": `{"web1.example.org": {"x": 1}}`, "new/web1.json": `{"x": 2}`},
		"a unchecked; b changed; x; old/a.yml: it holds an error in place of data; did the command that saved it " +
			"fail?": {
			"old/a.yml": "Error: no such host", "new/a.yml": "x: 1", "old/b.yml": "x: 1", "new/b.yml": "x: 2",
		},
		"a changed; x": {
			"old/a.yml": "x: 1\ny: |\n  " + catalogOf("a", "1"), "new/a.yml": "x: 2\ny: |\n  " + catalogOf("a", "1"),
		},
	} {
		if got := compare(t, files, "old", "new"); got != want {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
}

const (
	compiledCatalog = `{"name": "a", "edges": [{"source": "Class[A]", "target": "Class[B]"}], "resources": [
		{"type": "Class", "title": "B"},
		{"type": "File", "title": "motd", "sensitive_parameters": ["content"],
		 "parameters": {"path": "/etc/motd", "content": "x", "require": ["User[b]", "User[a]"], "alias": "own"}}]}`
	storedCatalog = `{"certname": "a", "resources": {"href": "/r", "data": [
		{"type": "File", "title": "motd", "parameters": {"path": "/etc/motd", "require": ["User[a]", "User[b]"],
		  "alias": ["/etc/motd", "own"]}},
		{"type": "Sshkey", "title": "a", "exported": true, "parameters": {}}, {"type": "Class", "title": "B",
		  "parameters": {}}]},
		"edges": {"data": [
		{"source_type": "Class", "source_title": "A", "target_type": "Class", "target_title": "B",
		  "relationship": "contains"},
		{"source_type": "Class", "source_title": "C", "target_type": "Class", "target_title": "B",
		  "relationship": "before"}]}}`
	staticCatalog = `{"name": "a", "code_id": "c1", "resources": [{"type": "File", "title": "/f"}, {"type": "File",
	  "title": "/d"}],
		"metadata": {"/f": {"type": "file", "path": "/code/c1/f", "checksum": {"value": "{md5}f1"}}},
		"recursive_metadata": {"/d": {"puppet:///modules/m/d": [
		{"relative_path": ".", "type": "directory", "checksum": {"value": "{ctime}c1"}},
		{"relative_path": "x", "type": "file", "checksum": {"value": "{md5}x1"}}]}}}`
)

func TestStoredAndStaticCatalogs(t *testing.T) {
	edit := func(text, old, replacement string) string { return strings.ReplaceAll(text, old, replacement) }
	other := edit(storedCatalog, `"certname": "a"`, `"certname": "b"`)
	for name, test := range map[string]struct{ before, after, want string }{
		"stored and compiled": {storedCatalog, compiledCatalog, "a unchanged; PuppetDB keeps no..."},
		"an alias changes":    {storedCatalog, edit(compiledCatalog, "own", "new"), "a changed; File[motd]; ..."},
		"an export changes":   {storedCatalog, edit(storedCatalog, `"Sshkey"`, `"Host"`), "a changed; ..."},
		"a list of them": {"[" + storedCatalog + "," + other + "]", "[" + other + "]",
			"a removed; b unchanged; ..."},
		"a list of compiled": {"[" + catalogOf("a", "1") + "," + catalogOf("b", "1") + "]",
			"[" + catalogOf("b", "1") + "," + catalogOf("a", "2") + "]", "a changed; b unchanged; File[/a]"},
		"another checkout": {staticCatalog, edit(staticCatalog, "c1", "c2"), "a unchanged"},
		"a served file":    {staticCatalog, edit(staticCatalog, "f1", "f2"), "a changed; File[/f]"},
		"a served folder":  {staticCatalog, edit(staticCatalog, "x1", "x2"), "a changed; File[/d]"},
		"one is not static": {staticCatalog, edit(edit(staticCatalog, "metadata", "x"), "code_id", "y"),
			"a unchanged; Only one of..."},
	} {
		got := compare(t, testenv.Files{"before": test.before, "after": test.after}, "before", "after")
		if got != test.want && !isStartOf(test.want, got) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// FuzzCompare drives the readers of catalogs, nodes, minions and keys, in JSON and YAML.
func FuzzCompare(f *testing.F) {
	for _, seed := range []string{node(1, 1), compiledCatalog, storedCatalog, staticCatalog, "[" + storedCatalog + "]",
		`{"a": {"data": {"parameters": {"x": {"$bytes": "AA=="}}}}} {"b": {"error": 1}}`,
		"a: &x {_errors: [1]}\nb: *x\nc: false\n",
		`{"return": [{"local": {}}]}`, `{"a": {"ret": {}, "retcode": 0}}`,
		"Error: x (file: /a/environments/p/b.pp, line: 1)\n"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var files [2]*file
		for i, text := range []string{first, second} {
			var err error
			if files[i], err = recognise(t.Context(), []byte(text)); err != nil {
				return
			}
			alone := *files[i]
			alone.settleAlone()
		}
		preferKeys(files, &config.Repo{})
		holdsCatalogs, err := agreeOnFormat(files)
		if err != nil || len(files[before].hosts) == 0 || len(files[after].hosts) == 0 {
			return
		}
		read := readPillarPair
		if holdsCatalogs {
			read = readCatalogPair
		}
		sides := [2]side{{file: files[before], text: files[before].hosts[0].Value},
			{file: files[after], text: files[after].hosts[0].Value}}
		for _, got := range read(sides) {
			if (got.snapshot == nil) == (got.err == nil) {
				t.Fatalf("got the snapshot %v and the error %v", got.snapshot, got.err)
			}
		}
		_, _ = pairFiles(files)
	})
}
