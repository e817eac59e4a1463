package salt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// summary gives each target that is not unchanged, with its refreshes.
func summary(result *report.Report) string {
	var words []string
	for _, target := range result.Targets {
		if target.State != report.Unchanged {
			words = append(words,
				strings.Join(append([]string{target.Name, string(target.State)}, target.Refreshes...), ":"))
		}
	}
	return strings.Join(words, " ")
}

func places(causes []report.Cause) (text string) {
	for _, cause := range causes {
		text += fmt.Sprintf(" %s:%d", cause.File, cause.Line)
	}
	return text
}

func editsOf(result *report.Report) string {
	var lines []string
	for _, edit := range result.Edits {
		line := fmt.Sprint(edit.Address, edit.Targets) + places(edit.Causes)
		if edit.PassThrough {
			line += " passes"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// change runs a job on a new repository.
func change(t *testing.T, base, edits testenv.Files) *report.Report {
	t.Helper()
	needSalt(t)
	repo := testenv.NewRepo(t, base)
	testenv.Branch(t, repo, "edit", edits)
	return run(t, newJob(t, repo, "edit"))
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestRefreshesCausesAndPassedKeys(t *testing.T) {
	const app = "/etc/app:\n  file.managed:\n    - source: salt://app.jinja\n    - template: jinja\n" +
		"    - listen_in: [service: listener]\n    - onchanges_in: [cmd: migrate]\n\n" +
		"app:\n  service.running: [watch: [file: /etc/*]]\nlistener: service.running\nmigrate: cmd.run\n" +
		"after:\n  cmd.wait: [watch: [cmd: migrate]]\nidle:\n  service.running: [require: [file: /etc/app]]\n"
	result := change(t, ownStates(map[string]string{"app": app,
		"guarded": "a:\n  cmd.run: [creates: /a]\ns:\n  service.running: [watch: [a]]\n"},
		testenv.Files{
			"pillar/top.sls": "base: {app: [app]}", "pillar/app.sls": "port: 8080\nunused: old\n",
			"salt/app.jinja": "listen {{ pillar.port }}\n",
		}), testenv.Files{
		"pillar/app.sls":   "port: 9090\nunused: new\n",
		"salt/guarded.sls": "a:\n  cmd.run: [creates: /b]\ns:\n  service.running: [watch: [a]]\n",
	})
	expect(t, summary(result), "app:changed:Cmd[after]:Cmd[migrate]:Service[app]:Service[listener] guarded:changed")
	expect(t, editsOf(result), "Cmd[a][guarded] salt/guarded.sls:2\nFile[/etc/app][app] pillar/app.sls:1\n"+
		"port[app] pillar/app.sls:1 passes\nunused[app] pillar/app.sls:2")
}

func TestStatesThatOnlyMoveAreNoChange(t *testing.T) {
	result := change(t, ownStates(map[string]string{
		"web": "conf:\n  file.managed: [name: /f, source: salt://old.txt, mode: 644, watch_in: [service: s]]\n" +
			"s:\n  service.running: [require: [pkg: a, pkg: b]]\na: pkg.installed\nb: pkg.installed\n",
	}, testenv.Files{"salt/old.txt": "text\n"}), testenv.Files{
		"salt/web.sls": "include: [packages]\ns:\n  service.running: [require: [b, a], watch: [file: /f]]\n" +
			"/f:\n  file.managed: [contents: text, mode: '0644']\n",
		"salt/packages.sls": "all:\n  pkg.installed: [names: [b, a]]\n", "salt/old.txt": testenv.Deleted,
	})
	expect(t, summary(result), "")
	if !result.Verdict.Pass || !strings.Contains(fmt.Sprint(result.Notes), "`state order`") {
		t.Errorf("got %+v with %+v", result.Verdict, result.Notes)
	}
}

func TestWhatDoesNotRenderIsAGapForItselfAlone(t *testing.T) {
	withTemplate := func(name string) string {
		return managed("source: salt://"+name+".jinja, template: jinja") + "a: pkg.installed\n"
	}
	const private = "{{ pillar.private }}\n{% include 'part.jinja' %}\n"
	base := ownStates(map[string]string{
		"beside": withTemplate("private"), "edited": withTemplate("edited"), "beyond": withTemplate("beyond"),
		"mended": withTemplate("mended"), "breaks": withTemplate("breaks"), "asks": withTemplate("asks"),
		"drops": "include: [failing]\n", "inner": "include: [failing2]\n", "custom": "a: own.done\n",
		"revived": withTemplate("private"),
	}, testenv.Files{
		"pillar/top.sls": "base: {revived: [bad]}", "pillar/bad.sls": "a: [",
		"salt/private.jinja": private, "salt/edited.jinja": private, "salt/mended.jinja": private,
		"salt/breaks.jinja": "a\n",
		"salt/beyond.jinja": "{{ pillar.private }}\n{% include 'later.jinja' %}\n", "salt/later.jinja": "1\n",
		"salt/asks.jinja":  "{% if salt.file.file_exists('/x') %}1{% endif %}\n",
		"salt/failing.sls": private, "salt/failing2.sls": "{{ pillar.private }}: pkg.installed\ninclude:\n  - below\n",
		"salt/below.sls": "a: pkg.installed\n", "salt/_states/own.py": "def done(name):\n    return 1\n",
	})
	result := change(t, base, testenv.Files{
		"salt/beside.sls": withTemplate("private") + "b: pkg.installed\n", "salt/edited.jinja": private + "more\n",
		"salt/later.jinja": "2\n", "salt/mended.jinja": "a\n", "salt/breaks.jinja": private,
		"salt/asks.jinja": "{% if salt.file.file_exists('/x') %}2{% endif %}\n", "salt/drops.sls": "",
		"pillar/bad.sls": "a: 1",
		"salt/below.sls": "b: pkg.installed\n", "salt/_states/own.py": "def done(name):\n    return 2\n",
	})
	expect(t, summary(result), "asks:unchecked beside:changed beyond:unchecked breaks:broken custom:unchecked "+
		"drops:unchecked edited:unchecked inner:unchecked mended:changed revived:fixed")
	if notes := fmt.Sprint(result.Notes); len(result.Warnings) > 0 ||
		!strings.Contains(notes, "`file.file_exists`") || !strings.Contains(notes, "salt/private.jinja:1") {
		t.Errorf("got the notes %s and the warnings %+v", notes, result.Warnings)
	}
}

func TestMineAnswersFromTheFleet(t *testing.T) {
	asks := func(arguments string) string {
		return managed("contents: {{ salt['mine.get'](" + arguments + ") | dictsort | string | json }}")
	}
	const common = "mine_functions:\n  network.ip_addrs: [eth0]\n  port: [mine_function: pillar.get, port]\n" +
		"  uptime: {mine_function: status.uptime}\n  own: [mine_function: pillar.get, port, allow_tgt: 'app*']\n"
	base := ownStates(map[string]string{
		"app1": "", "app2": "", "byname": asks("'app*', 'port'"),
		"bypillar": asks("'I@pool:a and G@os:Debian', 'network.ip_addrs', 'compound'"),
		"other":    asks("'app2', 'port'"), "refused": asks("'app*', 'own'"), "unknown": asks("'app1', 'uptime'"),
		"inpillar": "",
	}, testenv.Files{
		"pillar/top.sls": "base: {'app*': [common, {{ grains.id }}], inpillar: [peers]}", "pillar/common.sls": common,
		"pillar/app1.sls": "{port: 81, pool: a}", "pillar/app2.sls": "{port: 82, pool: a}",
		"pillar/peers.sls": "first: {{ salt.saltutil.runner('mine.get', tgt='app*', fun='port')['app1'] }}",
	})
	result := change(t, base, testenv.Files{"pillar/app1.sls": "{port: 91, pool: b}"})
	expect(t, summary(result), "app1:changed byname:changed bypillar:changed inpillar:changed")
	encoded, _ := json.Marshal(result)
	for _, want := range []string{"[('app1', 91), ('app2', 82)]", "[('app2', ['10.0.0.9'])]"} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("the report lacks %s: %s", want, encoded)
		}
	}
	if len(result.Notes) != 1 || fmt.Sprint(result.Notes[0].Targets) != "[unknown]" {
		t.Errorf("got the notes %+v", result.Notes)
	}
}

func TestEveryWayOfServingIsRecorded(t *testing.T) {
	needSalt(t)
	repo := testenv.NewRepo(t, ownStates(map[string]string{
		"choice":  managed("source: [salt://first, salt://second]"),
		"recurse": "/d:\n  file.recurse: [source: salt://d]\n",
		"hashes":  managed("source: 'https://example.org/f', source_hash: salt://sums"),
		"globs":   "include: [parts.*]\n",
		"probes":  "{{ salt.slsutil.file_exists('flag') | string | lower }}x: pkg.installed\n",
		"lists":   "x{{ salt.cp.list_states() | length }}: pkg.installed\n",
	}, testenv.Files{"salt/second": "2", "salt/d/a": "1", "salt/sums": "1", "salt/parts/a.sls": ""}))
	enginetest.Warm(t, newJob(t, repo, "main"), Find)
	for file, want := range map[string]string{
		"salt/second": "[choice]", "salt/d/a": "[recurse]", "salt/sums": "[hashes]", "salt/parts/a.sls": "[globs]",
		"salt/first": "[choice lists]", "salt/d/deep/b": "[lists recurse]", "salt/parts/b.sls": "[globs lists]",
		"salt/flag": "[lists probes]",
	} {
		testenv.Branch(t, repo, "edit", testenv.Files{file: "edited"})
		expect(t, file+fmt.Sprint(selected(t, newJob(t, repo, "edit"))), file+want)
	}
}

func TestAnAddedMinionBorrowsGrains(t *testing.T) {
	const top = "base:\n  '*': [{ignore_missing: true}, hosts.{{ grains.id | replace('.', '_') }}]\n  web1.ams: [web]\n"
	result := change(t, testenv.Files{
		"grains/web1.ams.yml": "{os: Debian, fqdn: web1.ams}", "grains/db1.ams.yml": "{os: Rocky, fqdn: db1.ams}",
		"pillar/top.sls": top, "pillar/web.sls": "is: {{ grains.os }} {{ grains.fqdn }}\n",
		"pillar/hosts/db1_ams.sls": "a: 1\n",
	}, testenv.Files{
		"pillar/top.sls":           top + "  'L@web2.ams,web1.ams or x*': [web]\n  spare: [{match: grain}, web]\n",
		"pillar/hosts/db2_ams.sls": "a: {{ nope }}\n",
	})
	expect(t, summary(result), "db2.ams:broken web2.ams:added")
	if notes := fmt.Sprint(result.Notes); !strings.Contains(notes, "those of `web1.ams`") || len(result.Edits) > 0 {
		t.Errorf("got the notes %s and the edits %s", notes, editsOf(result))
	}
}

func TestAnInventoryGivesPillarAndTop(t *testing.T) {
	needSalt(t)
	const class = "applications: [nginx]\nparameters:\n  port: 8080\n  url: http://${_reclass_:name:short}:${port}\n"
	const byOS = "{% if grains.get('os') == 'Debian' %}\nold: pkg.installed\n{% endif %}\n"
	repo := testenv.NewRepo(t, testenv.Files{
		"nodes/web1.yml": "classes: [web]\n", "nodes/db1.yml": "applications: [db]\n",
		"nodes/idle1.yml": "parameters: {a: 1}\n",
		"classes/web.yml": class, "salt/db.sls": byOS,
		"salt/nginx.sls": managed("contents: '{{ pillar.url }} {{ pillar.__reclass__.environment }}'") +
			"s:\n  service.running: [watch: [/f]]\n",
	})
	testenv.Branch(t, repo, "edit", testenv.Files{
		"classes/web.yml": strings.ReplaceAll(class, "8080", "9090"),
		"salt/db.sls":     strings.ReplaceAll(byOS, "old", "new"),
	})
	for range 2 { // the second time from the cache
		result, err := diffing.Run(t.Context(), newJob(t, repo, "edit"), FindWith(reclass.Find))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, summary(result), "db1:unchecked web1:changed:Service[s]")
		expect(t, editsOf(result),
			"File[/f][web1] classes/web.yml:3\nport[web1] classes/web.yml:3 passes\nurl[web1] classes/web.yml:3 passes")
	}
}

func TestOwnStateModulesConcernOnlyTheirUsers(t *testing.T) {
	needSalt(t)
	const done = "def done(name):\n    return 1\n"
	base := ownStates(map[string]string{
		"direct": "a: own.done\n", "aliased": "a: virtual.done\n", "through": "a: outer.done\n",
		"plain": "a: pkg.installed\n",
		"calls": "tool.done: module.run\n", "template": "a{{ salt.tool.done(1) }}: pkg.installed\n",
	}, testenv.Files{
		"salt/_states/own.py": done, "salt/_states/named.py": "__virtualname__ = 'virtual'\n" + done,
		"salt/_states/outer.py": "def done(name):\n    __salt__['tool.done'](name)\n" +
			"    return __states__['own.done'](name)\n",
		"salt/_modules/tool.py": done,
	})
	repo := testenv.NewRepo(t, base)
	for file, want := range map[string]string{
		"salt/_states/own.py":   "direct:unchecked through:unchecked",
		"salt/_states/named.py": "aliased:unchecked",
		"salt/_states/pkg.py":   "plain:unchecked template:unchecked",
		"salt/_modules/tool.py": "calls:unchecked through:unchecked",
	} {
		testenv.Branch(t, repo, "edit", testenv.Files{file: base[file] + "# edited\n"})
		expect(t, file+" "+summary(run(t, newJob(t, repo, "edit"))), file+" "+want)
	}
}

func TestTemplatesGetAnInventorysMapsInItsOrder(t *testing.T) {
	needSalt(t)
	repo := testenv.NewRepo(t, testenv.Files{
		"nodes/fw1.yml":  "classes: [fw]\napplications: [fw]\nparameters: {rules: {middle: 3, ssh: 4}}\n",
		"classes/fw.yml": "parameters: {rules: {ssh: 1, deny: 2}}\n",
		"nodes/lb1.yml":  "applications: [fw]\nparameters: {peers: '$[ exports:ports ]', rules: '${peers:app1}'}\n",
		"nodes/app1.yml": "exports: {ports: {https: 1, admin: 2}}\n",
		"salt/fw.sls":    managed("contents: {{ pillar.rules | join(' ') }}"),
	})
	testenv.Branch(t, repo, "edit", testenv.Files{
		"classes/fw.yml": "parameters: {rules: {deny: 2, ssh: 1}}\n",
		"nodes/app1.yml": "exports: {ports: {admin: 2, https: 1}}\n",
	})
	result, err := diffing.Run(t.Context(), newJob(t, repo, "edit"), FindWith(reclass.Find))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, summary(result), "fw1:changed lb1:changed")
	mustShow(t, result, "ssh deny middle", "deny ssh middle", "https admin", "admin https")
}

func TestWhatDoesNotRenderMayUseTheTreesModulesAndGrains(t *testing.T) {
	files := func(n string) testenv.Files {
		return testenv.Files{
			"salt/_modules/tool.py": "def used():\n    return 1\ndef later():\n    return " + n + "\n",
			"salt/_grains/place.py": "def place():\n    return {'rack': " + n + "}\n",
		}
	}
	result := change(t, ownStates(map[string]string{
		"module": "{{ pillar.private }} {{ salt['tool.later']() }}", "grain": "{{ pillar.private }} {{ grains.rack }}",
		"neither": "{{ pillar.private }} {{ grains.os }}", "renders": "a{{ salt.tool.used() }}: pkg.installed",
	}, files("1")), files("2"))
	expect(t, summary(result), "grain:unchecked module:unchecked")
}
