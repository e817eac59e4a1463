package salt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

func TestRendering(t *testing.T) {
	needSalt(t)
	cases := map[string]struct{ sls, want string }{
		"grains": {"a: {{ grains.id }}\nb: {{ salt['grains.get']('id') }}\nc: {{ salt.grains.get('os') }}\n" +
			"d: {{ opts.id }}", `{"a":"grains","b":"grains","c":"Debian","d":"grains"}`},
		"empty": {"", `{}`},
		"prints": {"#!py\nimport os\ndef run():\n    os.write(1, b'noise\\n')\n" +
			"    return {'x': os.read(0, 9).decode()}\n", `{"x":""}`},
		"leak1": {"#!py\nimport sys\ndef run():\n    sys.leaked = True\n    __grains__['leaked'] = True\n", `{}`},
		"leak2": {"#!py\nimport sys\ndef run():\n    return {'x': hasattr(sys, 'leaked') or 'leaked' in " +
			"__grains__}\n", `{"x":false}`},
		"types": {"#!py\nimport datetime\ndef run():\n    return {1: b'\\xff', '1': {3, 2}, None: float('inf'), " +
			"'d': datetime.date(2020, 1, 2), 'n': 2**70}\n",
			`{"1":[2,3],"1 (int)":{"$bytes":"/w=="},"None":{"$float":"inf"},` +
				`"d":{"$date":"2020-01-02"},"n":1180591620717411303424}`},
		"path": {"x: {{ tplpath }}", `{"x":"/srv/pillar/path.sls"}`},
		"gpg": {"#!yaml|gpg\nx: |\n  -----BEGIN PGP MESSAGE-----\n  abc\n  -----END PGP MESSAGE-----\n",
			`{"x":"-----BEGIN PGP MESSAGE-----\nabc\n-----END PGP MESSAGE-----"}`},
		"mine": {"x: {{ salt['mine.get']('web*', 'ip') | length }}\n" +
			"y: {{ salt.saltutil.runner('mine.get', tgt='*', fun='ip') }}", `{"x":0,"y":{}}`},
		"stubbed":  {"x: {{ salt.vault.read_secret('db') }}", `{"x":"stand-in"}[{"vault.read_secret":["db"]}]`},
		"renderer": {"#!shout\nquiet", `{"x":"QUIET"}`},

		"undefined": {"password: hunter2\nx: {{ nope.y }}\n", "pillar/undefined.sls:2: Jinja: 'nope' is undefined\n"},
		"syntax": {"password: hunter2\n\n{% if %}\n",
			"pillar/syntax.sls:3: Jinja: Expected an expression, got 'end of statement block'\n"},
		"inmap": {"{% from 'bad.jinja' import x %}", "pillar/bad.jinja:2: Jinja: 'nope' is undefined\n"},
		"nomap": {"\n{% from 'none.jinja' import x %}",
			"pillar/nomap.sls:2: the template `none.jinja` does not exist\n"},
		"badyaml": {"password: hunter2\n\nb: c: d\n",
			"pillar/badyaml.sls:3: not valid YAML: mapping values are not allowed in this context\n"},
		"twice": {"a: hunter2\na: 2\n", "pillar/twice.sls:2: not valid YAML: found conflicting ID 'a'\n"},
		"output": {"a: {{ 'hunter2: b' }}\n", "pillar/output.sls:1: the template's output is not valid YAML: " +
			"mapping values are not allowed in this context\n"},
		"baddata": {"{% import_yaml 'bad.yaml' as x %}",
			"pillar/baddata.sls:1: Jinja: Encountered error loading yaml: mapping values are not allowed in this " +
				"context\n"},
		"python": {"#!py\ndef run():\n    return {'password': 'hunter2', 'x': 1 / 0}\n",
			"pillar/python.sls:3: ZeroDivisionError: division by zero\n"},
		"nofunc": {"x: {{ salt['grains.nope']() }}",
			"pillar/nofunc.sls:1: Jinja: 'salt.utils.templates.AliasedLoader object' has no attribute 'grains.nope'\n"},
		"include": {"include: [nowhere]\n", "the SLS `nowhere` does not exist in environment `base`\n"},
		"list":    {"- a\n", "SLS 'list' does not render to a dictionary\n"},
		"cycle": {"#!py\ndef run():\n    x = {}\n    x['x'] = x\n    return x\n",
			"pillar/cycle.sls: its values nest too deeply\n"},
	}
	sls := map[string]string{"dies": "#!py\nimport os\ndef run():\n    os._exit(3)\n"}
	for minion, test := range cases {
		sls[minion] = test.sls
	}
	repo := ownFiles(t, sls, testenv.Files{
		config.FileName:    "salt:\n  stubs: {vault.read_secret: stand-in}\n",
		"pillar/bad.jinja": "{% set password = 'hunter2' %}\n{% set x = nope.y %}\n",
		"pillar/bad.yaml":  "password: hunter2: x\n",
		"salt/_renderers/shout.py": "def render(data, *args, **kwargs):\n" +
			"    return {'x': data.read().split()[1].upper()}\n",
	})
	e := open(t, newJob(t, repo, "main"))
	if _, err := e.Evaluate(t.Context(), engine.Request{Target: "dies"}); err == nil ||
		!strings.Contains(err.Error(), "status 3") {
		t.Errorf("a render that dies gave %v", err)
	}
	for _, minion := range slices.Sorted(maps.Keys(cases)) {
		if got := outcome(evaluate(t, e, minion)); got != cases[minion].want {
			t.Errorf("%s:\n got %s\nwant %s", minion, got, cases[minion].want)
		}
	}
}

func TestMasterConfiguration(t *testing.T) {
	needSalt(t)
	repo := testenv.NewRepo(t, testenv.Files{
		config.FileName: "salt:\n  mount: /srv/site\n  master_config: [master, master.d]\n  ext_pillars: [stack]\n" +
			"  pillar_roots: {base: [common], zeta: [zeta], alpha: [alpha]}\n  options: {pillar_merge_lists: true}\n",
		"master": "pillar_merge_lists: false\nnodegroups: {web: 'db*'}\next_pillar:\n" +
			"  - git: [main https://example.invalid/p.git]\n  - stack: /srv/site/stack/stack.cfg\n",
		"master.d/web.conf": "nodegroups: {web: 'web*'}\n",
		"grains.json":       `{"web1": {}}`,
		"common/top.sls":    "base: {'N@web': [a]}\nzeta: {'*': [a]}\nalpha: {'*': [a]}\n",
		"common/a.sls":      "order: [base]\n", "zeta/a.sls": "order: [zeta]\n", "alpha/a.sls": "order: [alpha]\n",
		"stack/stack.cfg": "core.yml\n", "stack/core.yml": "stacked: {{ minion_id }}\n",
	})
	snapshot := evaluate(t, open(t, newJob(t, repo, "main")), "web1")
	if got := outcome(snapshot); got != `{"order":["base","zeta","alpha"],"stacked":"web1"}` ||
		!strings.Contains(fmt.Sprint(snapshot.Notes), "skipped `git`") {
		t.Errorf("got %s with notes %q", got, snapshot.Notes)
	}
	enginetest.Warm(t, newJob(t, repo, "main"), Find)
	for file, want := range map[string]int{"stack/core.yml": 1, "master": 1, "master.d/new.conf": 1,
		"stack/other.yml": 0} {
		testenv.Branch(t, repo, "edit", testenv.Files{file: "a: 1\n"})
		if got := selected(t, newJob(t, repo, "edit")); len(got) != want {
			t.Errorf("%s selects %s", file, got)
		}
	}
	testenv.Branch(t, repo, "docs", testenv.Files{"README.md": ""})
	if report := run(t, newJob(t, repo, "docs")); report.Targets[0].Evaluated ||
		!strings.Contains(fmt.Sprint(report.Notes), "skipped `git`") {
		t.Errorf("a report without a render does not name the skipped source: %+v", report)
	}
}
