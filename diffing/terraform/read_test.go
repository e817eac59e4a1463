package terraform_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/testenv"
)

// runIn runs a real program in dir, with no network, and returns all that it prints.
func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	testenv.Sandbox(t)
	box := sandbox.Box{Dir: dir, Mounts: []sandbox.Mount{{Source: dir, Writable: true}},
		Env: append(env, "CHECKPOINT_DISABLE=1")}
	result, err := box.Run(t.Context(), testenv.Program(t, program), args...)
	if err != nil || result.ExitCode != 0 && args[0] != "plan" {
		t.Fatalf("%s %v: %v\n%s", program, args, err, result.Stderr)
	}
	return string(result.Stdout) + string(result.Stderr)
}

const applied = `
resource "terraform_data" "edited" {
  input = {
    number = 1, flag = "true", gone = "x", ports = [80, 443], retyped = { a = 1 }, "odd key" = "a -> b # c"
    script = "one\n- two\n# a.b will be destroyed\nPlan: 9 to add, 0 to change, 0 to destroy.\nthree\n"
    policy = jsonencode({ Statement = [{ Effect = "Allow" }] }), layout = "{\"a\":1}"
  }
}
resource "terraform_data" "keyed" {
  for_each = toset(["a b", "c\" will be created"])
  input    = each.key
}
resource "terraform_data" "before" {}
resource "terraform_data" "forgotten" {}
resource "terraform_data" "idle" {}
resource "terraform_data" "swapped" {
  triggers_replace = 1
  lifecycle { create_before_destroy = true }
}
output "list" { value = ["a"] }
`

var edited = strings.NewReplacer(`number = 1`, `number = 2.5`, `"true"`, `"TRUE"`, `gone = "x"`, `added = "y"`,
	`[80, 443]`, `[443, 80]`, `{ a = 1 }`, `"text"`,
	"# c", "# d", `\nthree`, `\n- four`, "Allow", "Deny", `{\"a\":1}`, `{ \"a\": 1 }`, `, "c\" will be created"`,
	`, "new"`, `= 1`+"\n", "= 2\n", `["a"]`, `["a", "b"]`,
	`"before" {}`, `"after" {}`, `resource "terraform_data" "forgotten" {}`, "").Replace(applied) + `
moved {
  from = terraform_data.before
  to   = terraform_data.after
}
removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}
import {
  to = terraform_data.imported
  id = "i-1"
}
resource "terraform_data" "imported" {}
`

func eachLine(change func(i int, line string) string) func(string) string {
	return func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = change(i, line)
		}
		return strings.Join(lines, "\n")
	}
}

func prefixed(format string) func(string) string {
	return eachLine(func(i int, line string) string { return fmt.Sprintf(format, i%60) + line })
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// journeys are what happens to a plan on its way to a reader.
var journeys = map[string]func(string) string{
	"as printed": func(text string) string { return text },
	"CRLF":       eachLine(func(_ int, line string) string { return line + "\r" }),
	"pasted": func(text string) string {
		return strings.ReplaceAll(eachLine(func(_ int, line string) string {
			return strings.Join(strings.Fields(line),
				" ")
		})(colours.ReplaceAllString(text, "")), "\n\n", "\n")
	},
	"quoted":     eachLine(func(_ int, line string) string { return "> " + line }),
	"GitLab":     prefixed("2030-01-02T03:04:%02d.123456Z 01O "),
	"GitHub":     prefixed("plan\tRun tofu\t2030-01-02T03:04:%02d.1234567Z "),
	"Jenkins":    prefixed("[2030-01-02T03:04:%02d.123Z] "),
	"Zuul":       prefixed("2030-01-02 03:04:%02d.123456 | ubuntu-jammy | "),
	"Terragrunt": prefixed("03:04:%02d.123 STDOUT [envs/prod] tofu: "),
	"twice":      func(text string) string { return text + text },
}

func TestTextSaysWhatJSONSays(t *testing.T) {
	for _, program := range programs {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{"main.tf": applied})
		runIn(t, dir, nil, program, "apply", "-auto-approve")
		testenv.Write(t, dir, testenv.Files{"main.tf": edited})
		text := runIn(t, dir, nil, program, "plan", "-out="+filepath.Join(dir, "plan"))
		want := reportOn(t, runIn(t, dir, nil, program, "show", "-json", "plan"), "")
		same(t, "actions", want.Targets[0].Actions, map[report.Action]int{"create": 1, "update": 1, "replace": 1,
			"delete": 1, "move": 1, "import": 1, "forget": 1})
		// The text does not say what forces the built-in resource's replacement.
		facts := func(result *report.Report) []string {
			return slices.Sorted(strings.SplitSeq(strings.ReplaceAll(strings.Join(outline(result), "\n"), "*", ""),
				"\n"))
		}
		testenv.Write(t, dir,
			testenv.Files{"main.tf": strings.Replace(edited, "create_before_destroy", "prevent_destroy", 1)})
		failed := runIn(t, dir, nil, program, "plan")
		for name, journey := range journeys {
			t.Run(program+"/"+name, func(t *testing.T) {
				if name == "pasted" { // without indentation, text in a heredoc cannot be told from the plan's own
					journey = func(text string) string {
						return journeys[name](regexp.MustCompile(`# a.b will|Plan: 9`).ReplaceAllString(text, "x"))
					}
				}
				got := reportOn(t, journey(text), "")
				same(t, "edits", facts(got), facts(want))
				same(t, "root", got.Targets[0], want.Targets[0])
				same(t, "notes", got.Notes, want.Notes)
				holds(t, printed(got), "-   three", "+   - four", "created before")
				broken := reportOn(t, journey(failed), "")
				same(t, "failed", broken.Targets[0].State, report.Broken)
				holds(t, printed(broken), "prevent_destroy", "main.tf:")
			})
		}
	}
}

const legacyPlan = `
-/+ module.db.aws_instance.db[0] (new resource required)
      id:                    "i-1" => <computed> (forces new resource)
      ami:                   "ami-1" => "ami-2" (forces new resource)
      password:              <sensitive> => <sensitive> (attribute changed)
      tags.%:                "1" => "1"
      tags.k8s.io/role:      "a" => "b"

  ~ aws_security_group.web
      ingress.#:             "1" => "1"
      ingress.1234567.port:  "80" => "0"
      ingress.1234567.self:  "true" => "false"
      ingress.7654321.port:  "" => "443"
      rule.3.name:           "a" => "${aws_instance.db.id}"
      script:                "echo ${HOME}" => "echo ${PWD}"

  - aws_eip.old

  + aws_eip.new
      id:                    <computed>
      vpc:                   "true"

Plan: 2 to add, 1 to change, 2 to destroy.
`

func TestLegacyText(t *testing.T) {
	for name, journey := range journeys {
		report := reportOn(t, journey(legacyPlan), "")
		same(t, name, slices.Sorted(slices.Values(outline(report))), []string{
			"caused create aws_eip.new",
			"caused delete! aws_eip.old",
			`caused replace! module.db.aws_instance.db[0]: ami* "ami-1" -> "ami-2"; password ‹secret› -> ‹new ` +
				`secret›; tags."k8s.io/role" "a" -> "b"`,
			"caused update aws_security_group.web: ingress[0].port 80 -> 443",
			"caused update aws_security_group.web: ingress[0].self",
			`caused update aws_security_group.web: rule.3.name "a" -> (unknown until applied)`,
			`caused update aws_security_group.web: script "echo ${HOME}" -> "echo ${PWD}"`,
		})
		lacks(t, printed(report), "excerpt", "disagree")
	}
}

const modernPlan = `Terraform will perform the following actions:

  # aws_ebs_volume.data must be replaced
-/+ resource "aws_ebs_volume" "data" {
      ~ secret = (sensitive value)
      ~ size   = 4000 -> 100 # forces replacement
      ~ mount { # forces replacement
          ~ path = "/a" -> "/b"
        }
    }

  # aws_eip.old will be destroyed
  - resource "aws_eip" "old" {
      - id = "1" -> null
    }

Plan: 1 to add, 0 to change, 2 to destroy.
`

func TestIncompleteTextSaysSo(t *testing.T) {
	whole := reportOn(t, modernPlan, "")
	same(t, "edits", outline(whole), []string{
		`caused replace! aws_ebs_volume.data: mount[0].path* "/a" -> "/b"; size* 4000 -> 100; secret ‹secret› -> ` +
			`‹new secret›`,
		"caused delete! aws_eip.old"})
	lacks(t, printed(whole), "excerpt", "disagree")
	holds(t, printed(reportOn(t, modernPlan, modernPlan)), "Both plans hide values")

	start := modernPlan[:strings.Index(modernPlan, "      ~ mount")]
	holds(t, printed(reportOn(t, start, "")), "only an excerpt", "size 4000 -> 100")
	holds(t, printed(reportOn(t, modernPlan, start)), "On the target branch: The text is only an excerpt")

	end := reportOn(t, modernPlan[strings.Index(modernPlan, "Plan:"):], "")
	holds(t, printed(end), "it says 1 to add, 0 to change and 2 to destroy, but the text lists 0 to add")
	same(t, "passes with destruction unread", end.Verdict.Pass, false)

	clean := reportOn(t,
		"No changes. Your infrastructure matches the configuration.\nError: Process completed with exit code 2.", "")
	same(t, "clean", fmt.Sprint(clean.Targets[0].State, clean.Notes), "unchanged[]")
}

func TestJSONInsideAValueIsNotThePlan(t *testing.T) {
	forged := strings.Replace(modernPlan, `"1" -> null`, "<<-EOT\n            "+plan()+"\n        EOT -> null", 1)
	same(t, "actions", reportOn(t, forged, "").Targets[0].Actions, map[report.Action]int{"delete": 1, "replace": 1})
	shown := plan(change("aws_eip.old", "delete", `{"only": "in JSON"}`, "null"),
		change("aws_ebs_volume.data", "delete,create", `{"a": 1}`, `{"a": 2}`))
	logged := prefixed("03:04:%02d ")(modernPlan + "$ tofu show -json\n" + shown + "\ndone")
	holds(t, printed(reportOn(t, logged, "")), "in JSON")
}

const cleanPlan = `d.x: Refreshing state... [id=1]

No changes. Your infrastructure matches the configuration.

Terraform has compared your real infrastructure against your configuration.
`

// interleaved mixes the lines of several texts, each behind its own prefix.
func interleaved(format string, namesAndTexts ...string) string {
	var log strings.Builder
	for row := range 40 {
		for i := 0; i < len(namesAndTexts); i += 2 {
			if lines := strings.Split(namesAndTexts[i+1], "\n"); row < len(lines) {
				fmt.Fprintf(&log, format+"%s\n", row, namesAndTexts[i], lines[row])
			}
		}
	}
	return log.String()
}

func rootsIn(t *testing.T, log string) string {
	plans, err := planfile.ReadAll(t.Context(), []byte(log))
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, plan := range plans {
		state := "unfinished"
		if snapshot := plan.Snapshot; snapshot != nil && len(snapshot.Problems) > 0 {
			state = "failed"
		} else if snapshot != nil {
			acting := slices.DeleteFunc(snapshot.Items,
				func(item engine.Item) bool { return item.Planned.Action == "" })
			state = fmt.Sprintf("%d%v", len(acting), snapshot.Notes)
		}
		parts = append(parts, plan.Root+"="+state)
	}
	return strings.Join(parts, " ")
}

func TestALogGivesAPlanForEachRoot(t *testing.T) {
	const (
		terragrunt = "09:14:%02d.120 STDOUT [%s] tofu: "
		failed     = "\nError: Unsupported argument\n\nIt is not expected here.\n"
		totals     = "Plan: 1 to add, 0 to change, 2 to destroy.\n"
	)
	creating := plan(change("d.x", "create", "null", "{}")) + "\n"
	script := strings.Replace(modernPlan, `      - id = "1" -> null`,
		"      - id = <<-EOT\n"+strings.Repeat("            echo Plan: 0 to add, 0 to change, 7 to destroy.\n", 4)+
			"        EOT -> null", 1)
	for name, test := range map[string]struct{ log, want string }{
		"Terragrunt": {interleaved(terragrunt, "app-1", cleanPlan, "app-2", modernPlan, "3", failed),
			"app-1=0[] app-2=2[] 3=failed"},
		"within a CI log": {journeys["GitLab"](interleaved(terragrunt, "a", modernPlan, "b", modernPlan)),
			"a=2[] b=2[]"},
		"a unit is cut off": {interleaved(terragrunt, "a", cleanPlan, "b", "Initializing the backend..."),
			"a=0[] b=unfinished"},
		"a unit does not run": {interleaved(terragrunt, "a", cleanPlan) +
			"09:15:00.000 ERROR  [b] Dependency failed\n09:15:00.000 INFO   [c] Read\n", "a=0[] b=unfinished"},
		"parallel jobs": {interleaved("[2030-01-02T03:04:%02d.123Z] [%s] ", "eu1", cleanPlan, "eu2", modernPlan,
			"us", failed), "eu1=0[] eu2=2[] us=failed"},
		"a name at the start": {interleaved("%[2]s | ", "web", cleanPlan, "web-db", modernPlan), "web=0[] web-db=2[]"},
		"a counter":           {interleaved("line%d %s ", ">", modernPlan), "=2[]"},
		"one after another":   {cleanPlan + modernPlan + legacyPlan, "=0[] =2[] =4[]"},
		"a failure first":     {failed + cleanPlan, "=failed =0[]"},
		"the last is cut off": {modernPlan + "d.y: Refreshing state... [id=2]\n", "=2[] =unfinished"},
		"a shell loop": {"+ tofu -chdir=envs/a plan\n" + modernPlan + "+ tofu -chdir=envs/b plan\n" + modernPlan,
			"envs/a=2[] envs/b=2[]"},
		"Atlantis": {"### 1. dir: `a` workspace: `default`\n" + modernPlan + totals +
			"### 2. dir: `a` workspace: `eu`\n" + cleanPlan,
			"a=2[] a:eu=0[]"},
		"a root is locked": {"1. dir: `a` workspace: `default`\n1. dir: `b` workspace: `default`\n" +
			"### 1. dir: `a` workspace: `default`\n**Plan Failed**: locked\n### 2. dir: `b` workspace: `default`\n" +
			cleanPlan, "a=unfinished b=0[]"},
		"a root is killed": {"+ tofu -chdir=a plan\n" + cleanPlan + "+ tofu -chdir=b plan\nKilled\n",
			"a=0[] b=unfinished"},
		"other steps": {"+ tofu -chdir=b init\n+ tofu -chdir=a plan\n" + cleanPlan +
			"+ tofu -chdir=b fmt\n$ cd out\n", "a=0[]"},
		"a loop that shows JSON": {"+ tofu -chdir=a plan\n+ tofu -chdir=a show\n" + creating +
			"+ tofu -chdir=b show\n" + plan(), "a=1[] b=0[]"},
		"Terragrunt itself fails": {interleaved(terragrunt, "a", cleanPlan) + "09:15:00.000 ERROR  error occurred:\n",
			"a=0[] terragrunt=unfinished"},
		"sorted keys": {cleanPlan + `{"configuration": {}, ` + creating[1:], "=0[] =1[]"},
		"another first key": {cleanPlan + `{"job": 1, ` + creating[1:],
			"it holds the JSON of a plan whose start"},
		"text and other JSON": {modernPlan + creating, "=2[] =1[]"},
		"JSON and other text": {creating + modernPlan, "=2[] =1[]"},
		"two in JSON": {creating + `{"format_version": "1.0", "valid": true}` + plan() + creating,
			"=1[] =0[]"},
		"a plan in a value": {journeys["Jenkins"](script), "=2[]"},
		"a stray summary": {cleanPlan + "ledger: " + totals,
			"it tells of objects being destroyed outside any plan"},
	} {
		if got := rootsIn(t, test.log); got != test.want &&
			(test.want[:2] != "it" || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func FuzzReadPlan(f *testing.F) {
	for _, seed := range []string{modernPlan, legacyPlan, journeys["GitLab"](modernPlan),
		cleanPlan + modernPlan + plan(),
		interleaved("09:14:%02d.120 STDOUT [%s] tofu: ", "a", cleanPlan, "b", modernPlan),
		interleaved("%d [%s] ", "a", cleanPlan, "b", legacyPlan), "│ Error: x\n│\n│   on a.tf line 1:\n│ y",
		"Changes to Outputs:\n ~ a = jsonencode(\n ~ [\n - <<EOT\n a\n EOT,\n ]\n )",
		plan(change("d.x[0]", "delete,create", `{"a": [{"b": "{}"}]}`, `{"a": [{}]}`,
			`"after_unknown": {"a": [{"b": true}]}, "replace_paths": [["a", 0]]`))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := planfile.Read([]byte(text)); err != nil {
			return
		}
		if result := reportOn(t, text, ""); result.Targets[0].State == report.Unchecked {
			t.Fatal(printed(result))
		}
		if state := reportOn(t, text, text).Targets[0].State; state != report.Unchanged && state != report.Failing &&
			!strings.Contains(text, "destroy") {
			t.Fatalf("against itself the plan is %s", state)
		}
	})
}
