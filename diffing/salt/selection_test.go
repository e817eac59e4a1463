package salt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

func TestEveryWayOfReadingIsRecorded(t *testing.T) {
	needSalt(t)
	folded := "x: {{ '/srv/data/folded' | file_hashsum }}\n"
	sls := map[string]string{
		"plain":    "x: 1\n",
		"glob":     "include: [parts.*]\n",
		"imports":  "{% import_yaml 'data.yaml' as data %}x: {{ data.x }}\n",
		"optional": "{% include 'maybe.jinja' ignore missing %}\n",
		"reads":    "x: {{ salt['file.read']('/srv/data/read') | json }}\n",
		"probes": "x: {{ salt['file.directory_exists']('/srv/data/new') }}\n" +
			"y: {{ salt['file.directory_exists']('/srv/data/old') }}\n",
		"lists":  "#!py\nimport os\ndef run():\n    return {'x': sorted(os.listdir('/srv/data/listed'))}\n",
		"serves": "x: {{ salt['cp.get_file_str']('salt://served.txt') | json }}\n",
		"module": "x: {{ salt['own.answer']() }}\n",
		"linked": "include: [link.inner]\n",
		// The second gets the template as the first compiled it, with the file already read.
		"folded1": folded, "folded2": folded,
	}
	repo := ownFiles(t, sls, testenv.Files{
		"pillar/parts/a.sls": "a: 1\n", "pillar/data.yaml": "x: 1\n", "data/read": "1", "data/folded": "1",
		"data/old/a": "", "data/listed/a": "",
		"salt/served.txt": "1", "salt/_modules/own.py": "def answer():\n    return 1\n",
		"elsewhere/inner.sls": "x: 1\n",
	})
	if err := os.Symlink("../elsewhere", repo+"/pillar/link"); err != nil {
		t.Fatal(err)
	}
	testenv.Commit(t, repo, "Link", nil)
	if first := run(t, newJob(t, repo, "main")); len(first.Failures)+len(first.Notes) > 0 {
		t.Fatal(first.Failures, first.Notes)
	}
	for _, test := range []struct{ file, content, want string }{
		{"README.md", "docs", ""},
		{"pillar/unused.sls", "x: 1\n", ""},
		{"salt/web/init.sls", "state: {}\n", ""},
		{"data/old/b", "", ""},
		{"data/listed/a", "edited", ""},
		{"pillar/plain/init.sls", "x: 2\n", ""},
		{"pillar/plain.sls", "x: 2\n", "plain"},
		{"pillar/plain.sls", testenv.Deleted, "plain"},
		{"grains/plain.yml", "os: Ubuntu\n", ""},
		{"grains/new.yml", "os: Ubuntu\n", "new"},
		{"pillar/parts/deep/init.sls", "b: 1\n", "glob"},
		{"pillar/parts.b.sls", "b: 1\n", "glob"},
		{"pillar/data.yaml", "x: 2\n", "imports"},
		{"pillar/maybe.jinja", "x: 2\n", "optional"},
		{"data/read", "2", "reads"},
		{"data/new/a", "", "probes"},
		{"data/old/a", testenv.Deleted, "probes"},
		{"data/listed/b", "", "lists"},
		{"salt/served.txt", "2", "serves"},
		{"salt/_modules/own.py", "def answer():\n    return 2\n", "module"},
		{"elsewhere/inner.sls", "x: 2\n", "linked"},
		{"data/folded", "2", "folded1 folded2"},
	} {
		testenv.Branch(t, repo, "edit", testenv.Files{test.file: test.content})
		if got := strings.Join(selected(t, newJob(t, repo, "edit")), " "); got != test.want {
			t.Errorf("%s selects %q, want %q", test.file, got, test.want)
		}
	}

	t.Run("a filled cache starts no worker", func(t *testing.T) {
		testenv.Branch(t, repo, "docs", testenv.Files{"README.md": "docs"})
		job := newJob(t, repo, "docs")
		t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent")) // a worker needs a checkout
		if result := run(t, job); !result.Verdict.Pass || result.Targets[0].Evaluated {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("other settings void the records", func(t *testing.T) {
		job := newJob(t, repo, "main")
		job.Settings = settingsOf(t, "salt: {options: {pillar_merge_lists: true}}")
		if got := selected(t, job); len(got) != len(sls) {
			t.Errorf("selected only %s", got)
		}
	})
	t.Run("a record outlives commits that do not touch it", func(t *testing.T) {
		testenv.Commit(t, repo, "Move on", testenv.Files{"pillar/data.yaml": "x: 3\n"})
		if got := selected(t, newJob(t, repo, "main")); !slices.Equal(got, []string{"imports"}) {
			t.Errorf("selected %s", got)
		}
	})
}

func TestWhatCannotBeRecordedIsAlwaysRendered(t *testing.T) {
	needSalt(t)
	outside := t.TempDir()
	testenv.Write(t, outside, testenv.Files{"data": "1"})
	repo := ownFiles(t, map[string]string{
		"shell":   "x: {{ salt['cmd.run']('cat /srv/data') }}\n",
		"granted": "x: {{ salt['file.read']('" + outside + "/data') }}\n",
		"waits":   "x: {{ salt['file.file_exists']('" + outside + "/later') }}\n",
	}, testenv.Files{"data": "1"})
	job := newJob(t, repo, "main")
	job.Grants.Paths = []string{outside}
	e := open(t, job)
	for minion, want := range map[string]string{"shell": "runs a program", "granted": "outside the repository",
		"waits": "outside the repository"} {
		if snapshot := evaluate(t, e, minion); len(snapshot.Items) != 1 ||
			!strings.Contains(strings.Join(snapshot.Notes, ""), want) {
			t.Errorf("%s: got %s with notes %q", minion, outcome(snapshot), snapshot.Notes)
		}
	}
	enginetest.Warm(t, job, Find)
	if got := selected(t, job); len(got) != 3 {
		t.Errorf("selected only %s", got)
	}
}

func TestAskingForAllTrustsNoRecord(t *testing.T) {
	needSalt(t)
	repo := ownFiles(t, map[string]string{"web": "x: {{ salt['random.get_str'](30, punctuation=False) | " +
		"yaml_dquote }}\n"}, nil)
	testenv.Branch(t, repo, "docs", testenv.Files{"README.md": "Pillars"})
	for _, all := range []bool{false, true} {
		job := newJob(t, repo, "docs")
		job.All = all
		result := run(t, job)
		if renderedAgain := len(result.Edits) > 0; renderedAgain != all || result.Targets[0].State != report.Unchanged {
			t.Errorf("with All %v, got %+v with %+v", all, result.Targets, result.Edits)
		}
	}
}
