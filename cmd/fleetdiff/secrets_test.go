package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

var secretSeeds = flag.Int("secret-seeds", 1, "how many fleets TestNoSecretLeaves makes for each engine")

// A secretFleet is a repository of one engine with two targets, db and web.
type secretFleet struct {
	programs []string
	fixed    testenv.Files
	// data returns the files that give a target its data, which is JSON.
	data func(target, data string) testenv.Files
	// faults are edits to web that fail, each with XXX for a password that the tool's error would quote.
	faults []testenv.Files
	// all is set if only --all reads a target that the change leaves alone.
	all bool
}

func inFile(path, content string) func(target, data string) testenv.Files {
	return func(target, data string) testenv.Files {
		return testenv.Files{fmt.Sprintf(path, target): fmt.Sprintf(content, data)}
	}
}

const secretRoot = `terraform {
  backend "local" {}
}
variable "settings" {}
resource "terraform_data" "app" {
  input = var.settings
}
`

var secretFleets = map[string]secretFleet{
	"reclass": {
		all:   true,
		fixed: testenv.Files{"classes/base.yml": "parameters: {}"},
		data:  inFile("nodes/%s.yml", "parameters: %s"),
		faults: []testenv.Files{
			{"nodes/web.yml": "parameters:\n  db_password: *XXX\n"},
			{"nodes/web.yml": "parameters:\n  db_password: !XXX\n"},
			{"nodes/web.yml": "parameters:\n  db_password: a${XXX\n"},
			{"nodes/web.yml": "parameters:\n  db_password: !!int XXX\n"},
		},
	},
	"salt": {
		programs: []string{"salt-call"},
		fixed: testenv.Files{
			"pillar/top.sls": "base:\n  db: [db]\n  web: [web]\n",
			"grains/db.yml":  "id: db", "grains/web.yml": "id: web",
		},
		data: inFile("pillar/%s.sls", "#!json\n%s"),
		faults: []testenv.Files{
			{"pillar/web.sls": "db_password: *XXX\n"},
			{"pillar/web.sls": "{% set word = '!XXX' %}\ndb_password: {{ word }}\n"},
			{"pillar/web.sls": "db_password: a{%XXX%}\n"},
			{"pillar/web.sls": "{% set db_password = 'XXX' %}\nuser: {{ {}[db_password].name }}\n"},
		},
	},
	"puppet": {
		programs: []string{"puppet"},
		fixed: testenv.Files{
			"environment.conf": "", "facts/db.yaml": "role: db", "facts/web.yaml": "role: web",
			"hiera.yaml": "version: 5\nhierarchy: [{name: role, path: '%{facts.role}.yaml'}]\n",
			"manifests/site.pp": "define app(Any $settings) {}\n" +
				"lookup('apps').each |$name, $data| { app { $name: settings => $data } }\n",
		},
		data: inFile("data/%s.yaml", "apps: %s"),
		faults: []testenv.Files{
			{"data/web.yaml": "apps:\n  db_password: *XXX\n"},
			{"manifests/web.pp": "class db(Pattern[/^x/] $password) {}\nclass { 'db': password => 'XXX' }\n"},
			{"manifests/web.pp": "$password = 'XXX'\nnotice(inline_template('<%= @password.nope %>'))\n"},
		},
	},
	"terraform": {
		programs: []string{"terraform"},
		all:      true,
		fixed:    testenv.Files{"db/main.tf": secretRoot, "web/main.tf": secretRoot},
		data:     inFile("%s/terraform.tfvars.json", `{"settings": %s}`),
		faults: []testenv.Files{
			{
				"web/user.tf": "variable \"db_password\" {}\n" +
					"output \"a\" { value = tonumber(var.db_password) }\n",
				"web/user.auto.tfvars": `db_password = "XXX"`,
			},
			{
				"web/user.tf": "variable \"word\" { sensitive = true }\n" +
					"output \"a\" { value = cidrhost(nonsensitive(var.word), 1) }\n",
				"web/user.auto.tfvars": `word = "XXX"`,
			},
		},
	},
	"command": {
		all: true,
		fixed: testenv.Files{".fleetdiff.yml": `commands: [{name: apps, list: [ls, apps], show: [sh, -c, ` +
			`'if [ -f "apps/$1/broken" ]; then echo "error: near $(cut -d " " -f 2 "apps/$1/broken")" >&2; exit 1; ` +
			`fi; cat "apps/$1/data"', ` +
			`sh, "{target}"]}]`},
		data: inFile("apps/%s/data", "%s"),
		faults: []testenv.Files{
			{"apps/web/broken": "db_password: XXX\n"},
			{"apps/web/data": "db_password: *XXX\n"},
		},
	},
}

// newPlanter takes the ways to write a password that package secrets is tested with,
// but for those that an engine would take for its own references.
func newPlanter(t *testing.T, seed int, engine string) *generate.Planter {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "internal", "secrets", "testdata", "hidden.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	forms, err := value.FromYAML(text)
	if err != nil {
		t.Fatal(err)
	}
	return &generate.Planter{
		Random: rand.New(rand.NewPCG(uint64(seed), uint64(len(engine))<<8|uint64(engine[0]))),
		Forms: slices.DeleteFunc(forms.Items, func(form *value.Value) bool {
			return strings.Contains(string(form.AppendJSON(nil)), "${")
		}),
	}
}

// plantFleet returns the data of db, and that of web before and after a change.
func plantFleet(planter *generate.Planter) (db, before, after string) {
	sides := [3]map[string]*value.Value{{}, {}, {}}
	for i := range 40 {
		key := fmt.Sprint("item", i)
		sides[2][key] = planter.Secret()
		if i%3 == 0 {
			sides[1][key] = planter.Secret()
		}
	}
	for i := range 12 {
		password, home := planter.Password(), sides[i%2*2] // the unchanged host, or the same one
		original := map[string]*value.Value{"db_password": value.NewString(password)}
		if i%3 == 0 {
			original = map[string]*value.Value{"url": value.NewString("postgres://app:" + password + "@db/shop")}
		}
		home[fmt.Sprint("original", i)] = value.NewMap(original)
		sides[2][fmt.Sprint("copy", i)] = planter.Copy(password)
	}
	sides[2]["banner"] = value.NewString("in plain sight")
	json := func(side int) string { return string(value.NewMap(sides[side]).AppendJSON(nil)) }
	return json(0), json(1), json(2)
}

// expectNoSecret runs fleetdiff, and searches all that it prints and writes. It returns the JSON report, if there
// is one.
func expectNoSecret(t *testing.T, planter *generate.Planter, dir string, args ...string) string {
	t.Helper()
	out := t.TempDir()
	if args[0] != "render" && args[0] != "explain" {
		args = append(args, "--out", out)
	}
	got := testenv.Fleetdiff(t, dir, testenv.OutsideCI(), args...)
	outputs := testenv.Read(t, out)
	outputs["standard output"], outputs["the log"] = got.Stdout, got.Stderr
	if got.Exit > 1 && args[0] == "diff" {
		t.Fatalf("%s: %s", args, got.Stderr)
	}
	for name, text := range outputs {
		for _, secret := range planter.Forbidden {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s: %s has a secret: …%s", args, name, text[max(at-120, 0):at+len(secret)])
			}
		}
	}
	return outputs["report.json"]
}

func TestNoSecretLeaves(t *testing.T) {
	for engine, fleet := range secretFleets {
		for seed := range *secretSeeds {
			t.Run(fmt.Sprintf("%s/%d", engine, seed), func(t *testing.T) {
				if engine != "reclass" {
					testenv.Sandbox(t)
				}
				for _, program := range fleet.programs {
					testenv.Program(t, program)
				}
				fleet.try(t, newPlanter(t, seed, engine))
			})
		}
	}
}

func (fleet secretFleet) try(t *testing.T, planter *generate.Planter) {
	db, before, after := plantFleet(planter)
	files := maps.Clone(fleet.fixed)
	maps.Copy(files, fleet.data("db", db))
	maps.Copy(files, fleet.data("web", before))
	repo := testenv.NewRepo(t, files)
	diff := []string{"diff", "--base", "main", "--cache-dir", t.TempDir(), "--head"}

	testenv.Branch(t, repo, "works", fleet.data("web", after))
	for range 2 { // the second run knows db only from the cache
		args := append(slices.Clone(diff), "works", fmt.Sprint("--all=", fleet.all))
		if report := expectNoSecret(t, planter, repo, args...); !strings.Contains(report, "in plain sight") {
			t.Fatalf("the change is not shown:\n%s", report)
		}
	}
	for _, fault := range fleet.faults {
		password, edit := planter.Password(), testenv.Files{}
		for name, content := range fault {
			edit[name] = strings.ReplaceAll(content, "XXX", password)
		}
		testenv.Branch(t, repo, "fails", edit)
		failed := expectNoSecret(t, planter, repo, append(slices.Clone(diff), "fails")...)
		if !strings.Contains(failed, `"broken"`) {
			t.Errorf("%v does not fail:\n%s", edit, failed)
		}
	}
	testenv.Git(t, repo, "checkout", "--quiet", "fails")
	expectNoSecret(t, planter, repo, "render", "web")
}

func TestNoSecretLeavesSavedFiles(t *testing.T) {
	for seed := range *secretSeeds {
		planter := newPlanter(t, seed, "saved")
		db, before, after := plantFleet(planter)
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{
			"before/db.json": db, "before/web.json": before, "after/db.json": db, "after/web.json": after,
			"plan.json": savedPlan(
				`{"address": "a_server.db", "change": {"actions": ["update"], `+
					`"before": {"a": 1, "data": `+db+`}, "after": {"a": 2, "data": `+db+`}}}`,
				`{"address": "a_server.web", "change": {"actions": ["update"], `+
					`"before": `+before+`, "after": `+after+`}}`),
		})
		for _, args := range [][]string{{"compare", "before", "after"}, {"report", "plan.json"}} {
			if report := expectNoSecret(t, planter, dir, args...); !strings.Contains(report, "in plain sight") {
				t.Errorf("%s does not show the change:\n%s", args, report)
			}
		}
	}
}
