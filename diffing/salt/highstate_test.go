package salt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// ownStates returns files in which each minion gets the SLS of its name.
func ownStates(sls map[string]string, others testenv.Files) testenv.Files {
	files := testenv.Files{"salt/top.sls": "base:\n  '*':\n    - {{ grains['id'] }}\n"}
	for minion, text := range sls {
		files["grains/"+minion+".yml"], files["salt/"+minion+".sls"] = networkGrains, text
	}
	maps.Copy(files, others)
	return files
}

const networkGrains = "os: Debian\nfqdn: host.example.org\nipv4: [127.0.0.1, 192.0.2.9, 10.0.0.9]\n" +
	"ip4_interfaces: {eth0: [10.0.0.9], eth1: [192.0.2.9]}\n"

// statesOf gives a line for each state, fault and part that was not seen.
func statesOf(snapshot *engine.Snapshot) string {
	var lines []string
	for _, item := range snapshot.Items {
		if strings.HasSuffix(item.Address, "]") {
			lines = append(lines, item.Address+" "+string(item.Value.AppendJSON(nil)))
		}
	}
	for _, fault := range slices.Concat(snapshot.Problems, snapshot.Faults) {
		lines = append(lines, "! "+fault.String())
	}
	for _, gap := range snapshot.Gaps {
		if gap.Part != "" {
			lines = append(lines, "? "+gap.Message)
		}
	}
	return strings.Join(slices.Compact(lines), "\n")
}

type stateCases map[string]struct{ sls, want string }

func (cases stateCases) check(t *testing.T, others testenv.Files) {
	t.Helper()
	needSalt(t)
	sls := map[string]string{}
	for minion, test := range cases {
		sls[minion] = test.sls
	}
	e := open(t, newJob(t, testenv.NewRepo(t, ownStates(sls, others)), "main"))
	for _, minion := range slices.Sorted(maps.Keys(cases)) {
		snapshot := evaluate(t, e, minion)
		if got := statesOf(snapshot); got != cases[minion].want || snapshot.Untraced != "" {
			t.Errorf("%s:\n got %s\nwant %s\n%s", minion, got, cases[minion].want, snapshot.Untraced)
		}
	}
}

func managed(arguments string) string { return "/f:\n  file.managed: [" + arguments + "]\n" }

func TestContentBehindStates(t *testing.T) {
	stateCases{
		"binary": {managed("source: salt://logo.png"), `File[/f] {"content":{"$bytes":"/wAK"},"fun":"managed"}`},
		"web": {managed("source: 'https://example.org/f'"),
			`File[/f] {"fun":"managed","source":"https://example.org/f"}`},
		"grain": {managed("contents_grains: os, contents_newline: false"),
			`File[/f] {"content":"Debian","fun":"managed"}`},
		"python": {managed("source: salt://make.py, template: py, context: {n: 2}"),
			`File[/f] {"content":"4","fun":"managed"}`},
		"script": {"salt://run.sh now:\n  cmd.script: []",
			`Cmd[salt://run.sh now] {"files":{"run.sh":"true\n"},"fun":"script"}`},
		"depth": {"/d:\n  file.recurse: [source: [salt://none, salt://d], maxdepth: 0]",
			`File[/d] {"files":{"a":"1"},"fun":"recurse"}`},
		"shared": {"reload:\n  service.running: [name: a]\na: service.running",
			`Service[a (reload)] {"fun":"running","name":"a"}` + "\n" + `Service[a] {"fun":"running"}`},
		"renamed": {managed("contents: {{ opts.cachedir }}"),
			`File[/f] {"content":"/var/cache/salt/minion\n","fun":"managed"}`},
		"gathers": {
			managed("source: salt://gathered.jinja, template: jinja") +
				"x:\n  file.accumulated: [filename: /f, text: a, require_in: [file: /f]]",
			`File[/f] {"content":"a","fun":"managed","require":["File[x]"]}` + "\n" +
				`File[x] {"filename":"/f","fun":"accumulated","text":"a"}`,
		},
	}.check(t, testenv.Files{
		"salt/logo.png": "\xff\x00\n", "salt/make.py": "def run():\n    return str(context['n'] * 2)\n",
		"salt/run.sh": "true\n",
		"salt/d/a":    "1", "salt/d/deep/b": "2", "salt/gathered.jinja": "{{ accumulator.x | join }}",
	})
}

func TestFaultsHaveFileAndLine(t *testing.T) {
	const a = `Pkg[a] {"fun":"installed"}` + "\n"
	stateCases{
		"jinja": {"a: pkg.installed\n{% if %}\n",
			"! salt/jinja.sls:2: Jinja: Expected an expression, got 'end of statement block'\n" +
				"? The SLS `jinja` does not render here."},
		"output": {"{% set x = 'b: c' %}\n\na: {{ x }}\n",
			"! salt/output.sls:3: the template's output is not valid YAML: " +
				"mapping values are not allowed in this context\n? The SLS `output` does not render here."},
		"nosls": {"a: pkg.installed\ninclude:\n  - nowhere\n", a +
			"! salt/nosls.sls:3: the SLS `nowhere` does not exist"},
		"twice": {"include: [other]\n\na: pkg.removed\n", a +
			"! salt/other.sls:1: the ID `a` is declared in both `other` and `twice`"},
		"dangling": {"{{ 'a' }}:\n  pkg.installed:\n    - watch:\n      - file: /b\n",
			`Pkg[a] {"fun":"installed","watch":["file: /b"]}` +
				"\n! salt/dangling.sls:4: `Pkg[a]` has `file: /b` under `watch`, which matches no state"},
		"reverse": {"a:\n  pkg.installed:\n    - require_in:\n      - file: /b\n",
			a + "! salt/reverse.sls:4: an `extend` or a requisite with `_in` names `/b`, which matches no state"},
		"cycle": {"a:\n  pkg.installed:\n    - require: [b]\nb:\n  pkg.installed:\n    - require: [pkg: a]\n",
			`Pkg[a] {"fun":"installed","require":["Pkg[b]"]}` + "\n" +
				`Pkg[b] {"fun":"installed","require":["Pkg[a]"]}` +
				"\n! salt/cycle.sls:3: requisites form a cycle: `Pkg[a]` before `Pkg[b]` before `Pkg[a]`"},
		"malformed": {"a: pkg.installed\nb:\n  pkg.installed: x\n", a +
			"! salt/malformed.sls:2: State 'b' is not formed as a list"},
		"typo": {"a: pkg.instaled\n", `Pkg[a] {"fun":"instaled"}` +
			"\n! salt/typo.sls:1: `Pkg[a]`: there is no state function `pkg.instaled`"},
		"nosource": {"/f:\n  file.managed:\n    - source: salt://none\n",
			`File[/f] {"fun":"managed","source":"salt://none"}` +
				"\n! salt/nosource.sls:3: `File[/f]`: `salt://none` does not exist"},
		"template": {managed("source: salt://bad.jinja, template: jinja"),
			`File[/f] {"fun":"managed","source":"salt://bad.jinja","template":"jinja"}` +
				"\n! salt/bad.jinja:2: `File[/f]`: Jinja: 'dict object' has no attribute 'nope'\n" +
				"? The content of `File[/f]` does not render here."},
	}.check(t, testenv.Files{"salt/other.sls": "a: pkg.installed\n", "salt/bad.jinja": "\n{{ pillar.nope }}\n"})
}

func TestWhatIsNoStateOfThisRepositoryIsNoFault(t *testing.T) {
	stateCases{"remote": {"include: [formula]\n",
		"? The SLS `formula` may come from `gitfs_remotes`, which are not fetched."}}.
		check(t, testenv.Files{config.FileName: "salt: {options: {gitfs_remotes: [formulas.git]}}"})
	stateCases{"shared": {"key: value\n", ""}}.check(t,
		testenv.Files{config.FileName: "salt: {pillar_roots: {base: [salt]}}"})
}

func TestTheSandboxNeverAnswersForTheMinion(t *testing.T) {
	says := func(expression string) string { return "x:\n  test.nop: [v: {{ (" + expression + ") | json }}]\n" }
	gives := func(value string) string { return `Test[x] {"fun":"nop","v":` + value + `}` }
	lacks := func(minion, value, name string) string {
		return fmt.Sprintf("%s\n? The SLS `%s` depends on `%s`, which cannot be answered away from the fleet; "+
			"`salt.stubs` gives a function an answer.", gives(value), minion, name)
	}
	stateCases{
		"addresses": {says("[salt.network.ip_addrs(), salt['network.ip_addrs']('eth1'), " +
			"salt.network.ip_addrs(cidr='10.0.0.0/8')]"),
			gives(`[["10.0.0.9","192.0.2.9"],["192.0.2.9"],["10.0.0.9"]]`)},
		"pure": {says("[salt.network.ip_in_subnet('10.0.0.1', '10.0.0.0/8'), salt.network.get_fqdn(), " +
			"salt.file.basename('/a/b'), " +
			"salt.config.get('os', merge='recurse'), salt.slsutil.file_exists('top.sls'), salt.pillar.items(), " +
			"salt.own.twice(2), " +
			"salt.slsutil.renderer('salt://data.yaml'), salt.cp.list_master(prefix='data'), " +
			"salt.match.compound('G@os:Debian')]"),
			gives(`[true,"host.example.org","b","Debian",true,{},4,{"a":1},["data.yaml"],true]`)},
		"stubbed": {says("salt.pkg.version('a')"), gives(`"1.2"`)},
		"grain":   {says("[grains.rack, grains.os]"), gives(`["r1","Debian"]`)},
		"command": {says("salt.cmd.run('id')"), lacks("command", `"‹cmd.run›"`, "cmd.run")},
		"disk":    {says("salt['file.file_exists']('/etc/passwd')"), lacks("disk", "false", "file.file_exists")},
		"record":  {says("salt.user.info('root').home"), lacks("record", `"‹user.info›"`, "user.info")},
		"unsaved": {says("salt.network.hw_addr('eth0')"),
			lacks("unsaved", `"‹network.hw_addr›"`, "network.hw_addr")},
		"filter":  {says("'sh' | which"), lacks("filter", "null", "which")},
		"filter2": {says("'sh' | which"), lacks("filter2", "null", "which")},
		"module":  {says("salt.own.has_shell()"), lacks("module", "false", "salt/_modules/own.py")},
		"program": {says("salt.own.whoami()"),
			"? The SLS `program` does not render here; it depends on `salt/_modules/own.py`."},
		"py": {"#!py\nimport os\ndef run():\n    return {'x': {'test.nop': [{'v': os.environ.get('HOME')}]}}\n",
			lacks("py", "null", "salt/py.sls")},
	}.check(t, testenv.Files{
		config.FileName: "salt: {stubs: {pkg.version: '1.2'}}", "salt/data.yaml": "a: {{ 1 }}\n",
		"salt/_grains/rack.py": "def rack():\n    return {'rack': 'r1'}\n",
		"salt/_modules/own.py": "import os, subprocess\ndef twice(n):\n    return 2 * n\n" +
			"def has_shell():\n    return os.path.exists('/usr/bin/sh')\ndef whoami():\n" +
			"    return subprocess.check_output('id')\n",
	})
}
