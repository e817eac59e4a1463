package salt

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

func mustHide(t *testing.T, result *report.Report, secrets ...string) {
	t.Helper()
	encoded, _ := json.Marshal(result)
	for _, secret := range secrets {
		if strings.Contains(string(encoded), secret) {
			t.Errorf("the report shows %s", secret)
		}
	}
}

func TestSecretsStayHiddenInFiles(t *testing.T) {
	files := func(n string) testenv.Files {
		return testenv.Files{
			"pillar/app.sls": "db: {password: long-enough-" + n + "}\napi: {password: x7k" + n +
				"}\nshort: {password: q" + n + "}\n",
			"salt/app.sls": "/long:\n  file.managed: [contents: 'a {{ pillar.db.password }} visible" + n + "']\n" +
				"/short:\n  file.managed: [contents: 'a {{ pillar.api.password }} b']\n" +
				"/whole:\n  file.managed: [contents_pillar: 'short:password']\n" +
				"/quiet:\n  file.managed: [contents: unprinted" + n + ", show_changes: false]\n" +
				"/context:\n  file.managed: [source: salt://t.jinja, template: jinja, context: {token: " +
				"from-context-" + n + "}]\n" +
				"c:\n  cmd.run: [name: 'login {{ pillar.api.password }}']\n",
		}
	}
	base := ownStates(map[string]string{"app": ""}, files("ZY"))
	maps.Copy(base, testenv.Files{"pillar/top.sls": "base: {app: [app]}", "salt/t.jinja": "a {{ token }}\n"})
	result := change(t, base, files("XW"))
	mustHide(t, result, "long-enough", "x7k", "qZY", "qXW", "unprinted", "from-context")
	if encoded, _ := json.Marshal(result); len(result.Edits) != 9 || !strings.Contains(string(encoded), "visibleXW") {
		t.Errorf("got %s", encoded)
	}
}

func TestPrivateRootsAreHiddenAndRecorded(t *testing.T) {
	needSalt(t)
	granted := t.TempDir()
	testenv.Write(t, granted, testenv.Files{"vault.sls": "realm: inner-realm-name\n"})
	private := testenv.NewRepo(t, testenv.Files{"keys.sls": "site: {code: k9z2}\n"})
	repo := testenv.NewRepo(t, ownStates(
		map[string]string{"web1": managed("contents: '{{ pillar.realm }} {{ pillar.workers }}'") +
			"/g:\n  file.managed: [contents: '{{ pillar.site.code }} {{ pillar.workers }}']\n"},
		testenv.Files{
			config.FileName:  "salt: {pillar_roots: {base: [pillar, " + granted + "]}}",
			"pillar/top.sls": "base: {'*': [common, vault, private.keys]}", "pillar/common.sls": "workers: 2\n",
		}))
	testenv.Branch(t, repo, "edit", testenv.Files{"pillar/common.sls": "workers: 4\n"})
	testenv.Branch(t, repo, "docs", testenv.Files{"README.md": ""})
	job := func(branch string, noSandbox bool) *diffing.Job {
		job := newJob(t, repo, branch)
		job.Grants = config.Grants{Paths: []string{granted}, NoSandbox: noSandbox}
		job.Grants.Salt.Repositories = []config.Repository{{URL: private, Path: "/srv/pillar/private"}}
		return job
	}
	for _, noSandbox := range []bool{true, false} {
		result := run(t, job("edit", noSandbox))
		expect(t, editsOf(result), "File[/f][web1] pillar/common.sls:1\nFile[/g][web1] pillar/common.sls:1\n"+
			"workers[web1] pillar/common.sls:1 passes")
		mustHide(t, result, "inner-realm", "k9z2")
	}
	expect(t, fmt.Sprint(selected(t, job("docs", false))), "[]")
	testenv.Write(t, granted, testenv.Files{"vault.sls": "realm: another\n"})
	expect(t, fmt.Sprint(selected(t, job("docs", false))), "[web1]")
}

func TestWhatASymlinkTakesFromAGrantIsHidden(t *testing.T) {
	needSalt(t)
	granted := t.TempDir()
	testenv.Write(t, granted, testenv.Files{"vault.sls": "realm: inner\n"})
	job := newJob(t, ownFiles(t, map[string]string{"web1": "include: [private.vault]\nport: 1\n"}, nil), "main")
	folder, err := git.Installed(granted, func(string) bool { return true })
	if err == nil {
		job.Head, err = job.Head.With([]git.Mount{{Path: "pillar/private", Tree: folder}})
	}
	if err != nil {
		t.Fatal(err)
	}
	pillar := evaluate(t, open(t, job), "web1").Items[0].Value
	if !pillar.Get("realm").Is(value.Sensitive) || !pillar.Get("port").Is(value.Number) {
		t.Errorf("got %+v and %+v", pillar.Get("realm"), pillar.Get("port"))
	}
}

func mustShow(t *testing.T, result *report.Report, texts ...string) {
	t.Helper()
	encoded, _ := json.Marshal(result)
	for _, text := range texts {
		if !strings.Contains(string(encoded), text) {
			t.Errorf("the report lacks %s: %s", text, encoded)
		}
	}
}

func TestShortSecretsStayHiddenWhereTheyLand(t *testing.T) {
	const states = `
login {{ pillar.a.password }}:
  cmd.run: [onchanges: [/alone]]
{{ pillar.b.password }}: cmd.run
greet {{ pillar.word.password }}: cmd.run
/alone:
  file.managed: [contents: 'a {{ pillar.b.password }} b']
/joined:
  file.managed: [contents: 'a -k{{ pillar.a.password }} b']
/number:
  file.managed: [contents: 'a {{ pillar.n.password }} b']
/context:
  file.managed: [source: salt://t.jinja, template: jinja, context: {password: CONTEXT}]
`
	files := func(pillar, context string) testenv.Files {
		return testenv.Files{"pillar/app.sls": pillar, "salt/app.sls": strings.Replace(states, "CONTEXT", context, 1)}
	}
	const pillar = "{a: {password: %s}, b: {password: %s}, n: {password: %s}, word: {password: %s}}"
	base := ownStates(map[string]string{"app": "", "breaks": ""}, testenv.Files{
		config.FileName:  "gate: {protected_resources: ['Cmd[login xZ7k]']}",
		"pillar/top.sls": "base: {'*': [app]}", "salt/t.jinja": "a {{ password }}\n", "salt/fails.jinja": "{{ nope }}",
	})
	maps.Copy(base, files(fmt.Sprintf(pillar, "xZ7k", "Qz", "731", "sunshine"), "Vj"))
	edits := files(fmt.Sprintf(pillar, "yZ8k", "Qy", "732", "moonshine"), "Vk")
	edits["salt/breaks.sls"] = "a:\n  cmd.run: [require: ['for {{ pillar.b.password }}']]\n" +
		"/home/{{ pillar.a.password }}/old:\n  file.managed: [source: salt://fails.jinja, template: jinja]\n"
	result := change(t, base, edits)
	mustHide(t, result, "Z7k", "Z8k", "Qz", "Qy", "a 731", "a 732", "shine", "Vj", "Vk")
	mustShow(t, result, "Cmd[login ‹secret›]", "Cmd[‹secret›]", "File[/home/‹secret›/old]",
		"`for ‹secret›`")
	if verdict := fmt.Sprint(result.Verdict); !strings.Contains(verdict, "Cmd[login ‹secret›]") {
		t.Errorf("the gate did not see the real address: %s", verdict)
	}
}

func TestWhatOnlyLooksLikeASecretIsShown(t *testing.T) {
	files := func(workers string) testenv.Files {
		return testenv.Files{"pillar/app.sls": "{a: {password: mysql}, b: {password: e}, c: {password: '10'}, " +
			"name: server, workers: " + workers + "}"}
	}
	base := ownStates(map[string]string{
		"app": "{% from 'map.jinja' import folder %}\n{{ folder }}/my.cnf:\n  file.managed:\n" +
			"    - source: salt://my.jinja\n    - template: jinja\n",
	}, files("4"))
	maps.Copy(base, testenv.Files{
		"pillar/top.sls": "base: {app: [app]}", "salt/map.jinja": "{% set folder = '/etc/mysql' %}",
		"salt/my.jinja": "[mysql]\nthreads {{ pillar.workers }} {{ pillar.name }} {{ grains.ipv4[2] }}\n",
	})
	mustShow(t, change(t, base, files("8")), "File[/etc/mysql/my.cnf]", "threads 8 server 10.0.0.9")
}

func TestHidingIsNoChange(t *testing.T) {
	const states = "/f:\n  file.managed: [contents: 'a {{ 6 * 7 }}']\n" +
		"s:\n  service.running: [watch: [/f]]\n"
	base := ownStates(map[string]string{"app": states},
		testenv.Files{"pillar/top.sls": "base: {app: [app]}", "pillar/app.sls": "password: '41'"})
	result := change(t, base, testenv.Files{"pillar/app.sls": "password: '42'"})
	expect(t, summary(result)+" "+editsOf(result), "app:changed password[app] pillar/app.sls:1")
}
