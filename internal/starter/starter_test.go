package starter

import (
	"reflect"
	"regexp"
	"testing"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func draftFor(t *testing.T, names ...string) (text string, recognised bool) {
	t.Helper()
	dir, files := t.TempDir(), testenv.Files{}
	for _, name := range names {
		files[name] = ""
	}
	testenv.Write(t, dir, files)
	tree, err := git.Folder(dir)
	if err == nil {
		text, recognised, err = Draft(tree)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, recognised
}

func parse(t *testing.T, text string) *config.Repo {
	t.Helper()
	settings, err := config.Parse("draft", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return settings
}

func TestDraftsNameWhatTheRepositoryHolds(t *testing.T) {
	for want, names := range map[string][]string{
		"reclass: {dir: .}": {"nodes/dc1/web.yml", "classes/nodes/a.yml"},
		"reclass: {dir: inventory}": {"inventory/nodes/web.yaml", "inventory/classes/a.yml",
			"tests/nodes/a.yml", "tests/classes/a.yml"},
		"reclass: {dir: 'données: #1'}": {"données: #1/reclass-config.yml"},
		"reclass: {dir: 'no'}":          {"no/reclass-config.yml"},
		"puppet: {root: ., facts: facts}": {"environment.conf", "facts/web.json",
			"modules/a/spec/environment.conf"},
		"puppet: {root: code, facts: ci/facts}": {"code/manifests/site.pp", "ci/facts/web.yaml"},
		"puppet: {root: .}":                     {"environment.conf"},
		"# many environments": {"environments/a/environment.conf",
			"environments/b/environment.conf"},
		"# roots are found":                      {"envs/a/main.tf"},
		"# only suggested":                       {"ansible.cfg", "hosts.yml"},
		"salt: {pillar_roots: {base: [pillar]}}": {"pillar/top.sls"},
		"salt: {file_roots: {base: [.]}}":        {"top.sls"},
		"salt: {pillar_roots: {base: [srv/pillars]}, file_roots: {base: [srv/states]}, grains: srv/grains.json}": {
			"srv/pillars/top.sls", "srv/states/top.sls", "srv/grains.json"},
	} {
		text, recognised := draftFor(t, names...)
		if !recognised || !reflect.DeepEqual(parse(t, text), parse(t, want)) {
			t.Errorf("for %q, want %s; got:\n%s", names, want, text)
		}
	}
}

func TestOtherCodeIsNotRecognised(t *testing.T) {
	if text, recognised := draftFor(t, "main.go", "nodes/a.yml", "testdata/main.tf",
		".terraform/modules/a/main.tf"); recognised {
		t.Error(text)
	}
}

func TestEverySuggestionIsValidOnceUncommented(t *testing.T) {
	text, _ := draftFor(t, "environment.conf", "pillar/top.sls", "main.tf", "play/ansible.cfg",
		"play/inventory/hosts.yml")
	settings := parse(t, regexp.MustCompile(`(?m)^( *)# ( *(- )?[a-z_]+:( |$))`).ReplaceAllString(text, "$1$2"))
	if settings.Puppet.Facts != "facts" || settings.Salt.Grains != "grains.json" || *settings.Terraform.Refresh ||
		!settings.Gate.CommentOnly || settings.Commands[0].Dir != "play" ||
		settings.Commands[0].List[2] != "inventory" || len(settings.Secrets.Keys) != 1 {
		t.Errorf("%+v from:\n%s", settings, text)
	}
}
