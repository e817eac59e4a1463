package salt

import (
	"strings"
	"testing"

	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func TestSourcesThatOnlyReadTheRepositoryRun(t *testing.T) {
	base := ownStates(map[string]string{"web1": "{% for name in pillar.get('certificates', []) %}\n" +
		"{{ name }}: file.touch\n{% endfor %}\n"},
		testenv.Files{
			config.FileName: "salt: {master_config: [master]}",
			"master": "nodegroups: {web: 'web*'}\next_pillar:\n  - stack: /srv/stack/stack.cfg\n" +
				"  - file_tree: {root_dir: /srv/tree}\n  - pure: 1\n  - outward: 1\n",
			"stack/stack.cfg": "core.yml\n", "stack/core.yml": "stacked: 1\n", "tree/nodegroups/web/grouped": "1",
			"salt/_pillar/pure.py": "def ext_pillar(minion, pillar, n):\n    return {'pure': n}\n",
			"salt/_pillar/outward.py": "import os\ndef ext_pillar(minion, pillar, n):\n    pillar['half'] = 1\n" +
				"    return {'outward': os.path.exists('/etc/ca')}\n",
		})
	needSalt(t)
	repo := testenv.NewRepo(t, base)
	expect(t, outcome(evaluate(t, open(t, newJob(t, repo, "main")), "web1")),
		`{"grouped":{"$bytes":"MQ=="},"pure":1,"stacked":1}`)
	for sls, want := range map[string]string{
		"{% if not pillar.get('outward') %}{{ missing }}{% endif %}": "web1:unchecked",
		managed("contents_pillar: 'outward:key'"):                    "web1:unchecked",
		"{{ pillar.other }}":                                         "web1:broken",
	} {
		testenv.Branch(t, repo, "edit", testenv.Files{"salt/web1.sls": sls})
		expect(t, sls+summary(run(t, newJob(t, repo, "edit"))), sls+want)
	}
	for file, test := range map[string]struct{ content, want string }{
		"stack/core.yml":          {"a: [\n", "web1:broken"},
		"salt/_pillar/outward.py": {base["salt/_pillar/outward.py"] + "# edited\n", "web1:unchecked"},
		"salt/web1.sls":           {strings.ReplaceAll(base["salt/web1.sls"], "touch", "absent"), "web1:unchecked"},
	} {
		testenv.Branch(t, repo, "edit", testenv.Files{file: test.content})
		expect(t, file+" "+summary(run(t, newJob(t, repo, "edit"))), file+" "+test.want)
	}
}

func TestWhatFailsForASkippedSourcesKeyIsUnchecked(t *testing.T) {
	const fromPillar = "{{ pillar.db.realm }}: pkg.installed\n"
	edits := testenv.Files{
		"salt/sls.sls": fromPillar, "salt/template.jinja": "{{ salt['pillar.get']('db:realm', None).upper() }}",
		"salt/contents.sls": managed("contents_pillar: 'db:realm'"), "salt/other.sls": "{{ pillar.other }}",
		"salt/typo.sls": "{{ nope }}", "salt/syntax.sls": fromPillar + "{% if %}",
	}
	for source, other := range map[string]string{
		"path=secret/salt": "unchecked", "{conf: path=secret/salt, nesting_key: db}": "broken",
	} {
		result := change(t, ownStates(map[string]string{
			"sls": "", "contents": "", "other": "", "typo": "", "syntax": "",
			"template": managed("source: salt://template.jinja, template: jinja"),
		}, testenv.Files{
			config.FileName:       "salt: {options: {ext_pillar: [gpg: {}, vault: " + source + "]}}",
			"salt/template.jinja": "",
		}), edits)
		expect(t, summary(result),
			"contents:unchecked other:"+other+" sls:unchecked syntax:broken template:unchecked typo:broken")
		mustShow(t, result, "The SLS `sls` does not render here; it lacks `db`, "+
			"which may come from the skipped `ext_pillar` `vault`.")
	}
}

func TestAPillarMayNeedASkippedSourceThatComesFirst(t *testing.T) {
	result := change(t, ownStates(map[string]string{"web": "{{ pillar.realm }}: pkg.installed\n"}, testenv.Files{
		config.FileName:  "salt: {options: {ext_pillar_first: true, ext_pillar: [vault: {nesting_key: db}]}}",
		"pillar/top.sls": "base: {web: [web]}", "pillar/web.sls": "realm: a",
	}), testenv.Files{"pillar/web.sls": "realm: {{ pillar.db.realm }}"})
	expect(t, summary(result), "web:unchecked")
}
