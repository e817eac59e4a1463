package salt

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

// The engine only makes snapshots; everything checked here is the core's work.
func TestGateGroupingRedactionAndCauses(t *testing.T) {
	needSalt(t)
	const (
		common = "ntp:\n  server: a\n  port: 1\ndb:\n  password: first-password\n  url: db://app?key=first-password\n" +
			"sealed: |\n  -----BEGIN PGP MESSAGE-----\n  b2xkIGJsb2Nr\n  -----END PGP MESSAGE-----\nloser: 1\n"
		web = "{% from 'map.jinja' import workers %}\ninclude: [common]\nworkers: {{ workers }}\nloser: 9\n" +
			"nonce: {{ 24 | random_str | md5 }}x\n"
	)
	repo := ownFiles(t, map[string]string{"web1": web, "web2": web, "db1": "a: 1\n", "idle1": "a: 1\n"},
		testenv.Files{"pillar/common.sls": common, "pillar/map.jinja": "\n{% set workers = 4 %}\n"})
	testenv.Branch(t, repo, "edit", testenv.Files{
		"pillar/common.sls": strings.NewReplacer("port: 1", "port: 2", "first-", "second-", "b2xk", "bmV3",
			"loser: 1", "loser: 2").Replace(common),
		"pillar/map.jinja": "\n{% set workers = 8 %}\n",
		"pillar/db1.sls":   "a: 1\nb: {{ nope }}\n",
	})
	result := run(t, newJob(t, repo, "edit"))

	var got []string
	for _, target := range result.Targets {
		got = append(got, fmt.Sprint(target.Name, " ", target.State))
	}
	for _, failure := range result.Failures {
		got = append(got, fmt.Sprint(failure.Targets)+places(failure.Causes))
	}
	slices.SortFunc(result.Edits, func(a, b report.Edit) int { return strings.Compare(a.Address, b.Address) })
	for _, edit := range result.Edits {
		if edit.Attribution == report.Unstable {
			edit.Causes = nil
		}
		got = append(got, fmt.Sprint(edit.Address, " ", edit.Attribution, " ", edit.Targets)+places(edit.Causes))
	}
	want := `db1 broken
idle1 unchanged
web1 changed
web2 changed
[db1] pillar/db1.sls:2
db:password caused [web1 web2] pillar/common.sls:5
db:url caused [web1 web2] pillar/common.sls:6
nonce unstable [web1 web2]
ntp:port caused [web1 web2] pillar/common.sls:3
sealed caused [web1 web2] pillar/common.sls:9
workers caused [web1 web2] pillar/map.jinja:2`
	if text := strings.Join(got, "\n"); text != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}
	if result.Verdict.Pass {
		t.Error("a broken minion passed the gate")
	}
	encoded, _ := json.Marshal(result)
	for _, secret := range []string{"first-password", "second-password", "IGJsb2Nr"} {
		if strings.Contains(string(encoded), secret) {
			t.Errorf("the report shows %s", secret)
		}
	}
}

func TestWithoutSaltMinionsAreUnchecked(t *testing.T) {
	job := newJob(t, ownFiles(t, map[string]string{"web1": "a: 1\n"}, nil), "main")
	onlyGit := t.TempDir()
	if err := os.Symlink(testenv.Program(t, "git"), onlyGit+"/git"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", onlyGit)
	result := run(t, job)
	if result.Verdict.Pass || result.Targets[0].State != report.Unchecked ||
		!strings.Contains(result.Failures[0].Message, "install Salt") {
		t.Errorf("got %+v", result)
	}
}

func TestAPillarWithoutMinionsIsAnError(t *testing.T) {
	_, err := diffing.Run(t.Context(), newJob(t, ownFiles(t, nil, nil), "main"), Find)
	if err == nil || !strings.Contains(err.Error(), "grains.items") {
		t.Errorf("got %v", err)
	}
}
