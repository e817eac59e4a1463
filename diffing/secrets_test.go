package diffing_test

import (
	"errors"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// dullSecret does not give itself away by its look.
const dullSecret = "correct-horse-battery"

func copyJob(t *testing.T, settings, db string) *diffing.Job {
	t.Helper()
	files := testenv.Files{"hosts/db": db, "hosts/web": "port: 80"}
	return changeJob(t, settings, files, testenv.Files{"hosts/web": "{port: 80, login: app " + dullSecret + "}"})
}

func expectHiddenCopy(t *testing.T, result *report.Report, wantStates string) {
	t.Helper()
	if got := editsText(result); got != "login\n+\"app ‹secret›\"" || states(result) != wantStates {
		t.Errorf("got %s with\n%s", states(result), got)
	}
}

func TestACopyFromAnUnchangedHostIsHidden(t *testing.T) {
	for _, db := range []string{
		"password: " + dullSecret,
		"{password: " + dullSecret + ", private_key: " + strings.Repeat("x1", 1000) + "}", // a list of its own
		"{password: " + dullSecret + ", api_key: !!binary //79/Pv6+fj39g==}",
	} {
		job := copyJob(t, "", db)
		expectHiddenCopy(t, run(t, job, fileEngine(nil)), "db:unchanged web:changed")
		expectHiddenCopy(t, run(t, job, fileEngine(nil)), "db:unchanged? web:changed")
	}
}

func TestRecordsFollowTheSettingsForSecrets(t *testing.T) {
	job := copyJob(t, "", "licence: "+dullSecret)
	enginetest.Warm(t, job, fileEngine(nil))
	job.Settings = jobWith(t, "secrets: {keys: [licence]}").Settings
	expectHiddenCopy(t, run(t, job, fileEngine(nil)), "db:unchanged web:changed")
}

func TestSecretsTravelBetweenShards(t *testing.T) {
	job := copyJob(t, "", "password: "+dullSecret)
	for _, want := range []string{"db:unchanged web:changed", "db:unchanged? web:changed"} {
		expectHiddenCopy(t, enginetest.Shared(t, job, fileEngine(nil), 1), want)
	}
}

func TestTheFingerprintDoesNotDependOnWhichHostsWereRead(t *testing.T) {
	job := copyJob(t, "gate: {protected_resources: [login]}", "password: "+dullSecret)
	read := run(t, job, fileEngine(nil))
	unread := run(t, copyJob(t, "gate: {protected_resources: [login]}", "port: 5432"), fileEngine(nil))
	if strings.Contains(asJSON(t, read), dullSecret) || !strings.Contains(asJSON(t, unread), dullSecret) {
		t.Fatal("both runs hide the same, so this shows nothing")
	}
	if read.Verdict.Pass || asJSON(t, read.Verdict) != asJSON(t, unread.Verdict) {
		t.Errorf("the verdicts are %+v and %+v", read.Verdict, unread.Verdict)
	}
}

func TestAShortPasswordIsHiddenByItsNeighboursInAList(t *testing.T) {
	job := changeJob(t, "", testenv.Files{"hosts/a": "run: [backup, --password, tuna, fast]"},
		testenv.Files{"hosts/a": "run: [backup, --password, cod, slow]"})
	got := editsText(run(t, job, fileEngine(nil)))
	if strings.Contains(got, "tuna") || strings.Contains(got, "cod") || !strings.Contains(got, "slow") {
		t.Errorf("got\n%s", got)
	}
}

func TestWhatEitherSideCallsSecretIsHiddenOnBoth(t *testing.T) {
	for _, c := range []struct{ settings, before, after string }{
		{"", "env: {name: token_github, value: Qz71hV7kLm2x}", "env: {name: DB_PASSWORD, value: tuna}"},
		{"", "env: {name: DB_PASSWORD, value: [tuna]}", "env: {name: REGION, value: [eu]}"},
		{"", "run: {command: redis-cli, args: [-a, tuna]}", "run: {command: ls, args: [-l]}"},
		{"secrets: {keys: [doors]}", "doors: [{name: tuna, code: 1}]", "doors: [{name: tuna, code: 2}]"},
	} {
		job := changeJob(t, c.settings, testenv.Files{"hosts/a": c.before}, testenv.Files{"hosts/a": c.after})
		if got := asJSON(t, run(t, job, fileEngine(nil))); strings.Contains(got, "tuna") {
			t.Errorf("%s gives %s", c.before, got)
		}
	}
}

func TestATitleTellsThatAValueIsSecret(t *testing.T) {
	job := changeJob(t, "", testenv.Files{"hosts/a": "old"}, testenv.Files{"hosts/a": "new"})
	evaluate := func(tree *git.Tree, _ engine.Request) (*engine.Snapshot, error) {
		side, err := tree.ReadFile("hosts/a")
		item := func(address, key, text string) engine.Item {
			return engine.Item{Address: address, Value: value.NewMap(map[string]*value.Value{
				key: value.NewString(text + string(side)), "owner": value.NewString("app-" + string(side)),
			})}
		}
		return &engine.Snapshot{Inputs: []engine.Input{{Kind: engine.File, Path: "hosts/a"}}, Items: []engine.Item{
			item("File[/etc/app/db_password]", "content", "tuna"),
			item("Nova_config[database/password]", "value", dullSecret),
			item("Notify[copy]", "message", "it is blue-marlin-9 or "+dullSecret),
			{Address: "Exec[mysql -pblue-marlin-9 shop]"},
		}}, err
	}
	got := asJSON(t, run(t, job, enginetest.Scripted{Info: pillarInfo, Evaluate: evaluate}.Find))
	if strings.Contains(got, "tuna") || strings.Contains(got, dullSecret) || strings.Contains(got, "marlin") ||
		strings.Count(got, "+\\\"app-new") != 3 {
		t.Errorf("got %s", got)
	}
}

func TestErrorsRepeatNoSecretOfTheSources(t *testing.T) {
	files := testenv.Files{"hosts/a": "k: 1", "shared": "password: sword4\nuser: hunter",
		"blamed": "secret: ab{%marlin"}
	edits := testenv.Files{"hosts/a": "password: *tuna"}
	problem := engine.Problem{File: "blamed", Message: "'sword4' 'marlin' 'tuna' 'hunter'"}
	for want, failure := range map[string]error{
		"'‹secret›' '‹secret›' '‹secret›' 'hunter'": nil,
		"the tool crashed on '‹secret›'":            errors.New("the tool crashed on 'tuna'"),
	} {
		job := changeJob(t, "", files, edits)
		evaluate := func(tree *git.Tree, _ engine.Request) (*engine.Snapshot, error) {
			snapshot := &engine.Snapshot{Inputs: []engine.Input{
				{Kind: engine.File, Path: "hosts/a"}, {Kind: engine.File, Path: "shared"},
			}}
			if tree == job.Base {
				return snapshot, nil
			}
			snapshot.Problems = []engine.Problem{problem}
			return snapshot, failure
		}
		result := run(t, job, enginetest.Scripted{Info: pillarInfo, Evaluate: evaluate}.Find)
		if len(result.Failures) != 1 || result.Failures[0].Message != want {
			t.Errorf("got %+v, want %s", result.Failures, want)
		}
	}
}
