package puppet_test

import (
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func TestPrivateDataIsHiddenHoweverCodeReadsIt(t *testing.T) {
	granted := t.TempDir()
	testenv.Write(t, granted, testenv.Files{
		"loaded.yaml": "realm: from the loader\n", "parsed.json": `{"realm": "from the parser"}`,
		"opened": "from a handle", "dug.txt": "realm=from the backend",
		"level.yaml": "used: from the level\nunused: plain words\n",
	})
	site := func(word string) testenv.Files {
		return oneClass(`notify { 'all': message => [
  inline_template('<%= YAML.load_file("`+granted+`/loaded.yaml")["realm"] %>'),
  inline_template('<%= JSON.parse(scope.call_function("file", ["`+granted+`/parsed.json"]))["realm"] %>'),
  inline_template('<%= File.open("`+granted+`/opened", &:read) %>'),
  lookup('used'), lookup('dug'), 'plain words', '`+word+`',
].join(', ') }`, testenv.Files{
			"hiera.yaml": "version: 5\ndefaults: {datadir: " + granted + "}\nhierarchy:\n" +
				"- {name: a, path: level.yaml, data_hash: yaml_data}\n- {name: b, path: dug.txt, data_dig: dug}",
			functions + "dug.rb": rubyFunction("dug", "def dug(keys, options, context)\n"+
				"keys == ['dug'] ? File.read(options['path']).split('=').last : context.not_found\nend"),
		})
	}
	s := newSite(t, site("old"))
	s.grants.Paths = []string{granted}
	result := run(t, s.change(t, site("new")), openSteady)
	wantState(t, result, report.Changed, "host")
	text := everything(t, result)
	wantText(t, text, "plain words, new")
	wantNone(t, text, "from the loader", "from the parser", "from a handle", "from the level", "from the backend")
}
