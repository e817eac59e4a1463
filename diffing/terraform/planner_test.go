package terraform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

func randomProvider(t *testing.T) string {
	t.Helper()
	source := filepath.Join(os.Getenv("FLEETDIFF_TEST_PROVIDER_MIRROR"), "registry.terraform.io", "hashicorp", "random")
	if _, err := os.Stat(source); err != nil {
		testenv.Missing(t, "FLEETDIFF_TEST_PROVIDER_MIRROR, an unpacked provider mirror with hashicorp/random")
	}
	return source
}

// providerMirror returns a mirror with the random provider, under the registry names of both programs.
func providerMirror(t *testing.T) string {
	t.Helper()
	source, mirror := randomProvider(t), t.TempDir()
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		if err := os.CopyFS(filepath.Join(mirror, host, "hashicorp", "random"), os.DirFS(source)); err != nil {
			t.Fatal(err)
		}
	}
	return mirror
}

func TestRealProviderFromAMirror(t *testing.T) {
	const state = `{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "x",
	  "resources": [{"mode": "managed", "type": "random_integer", "name": "port",
	  "provider": "provider[\"HOST/hashicorp/random\"]", "instances": [{"attributes": {"id": "1500", "min": 1000,
	  "max": 2000, "result": 1500}}]}]}`
	code := func(most int) string {
		return fmt.Sprintf("resource \"random_integer\" \"port\" {\n  min = 1000\n  max = %d\n}\n", most)
	}
	mirror := providerMirror(t)
	for program, host := range map[string]string{"tofu": "registry.opentofu.org",
		"terraform": "registry.terraform.io"} {
		t.Run(program, func(t *testing.T) {
			own := strings.Replace(state, "HOST", host, 1)
			repo := testenv.NewRepo(t, testenv.Files{"a/main.tf": code(2000), "a/terraform.tfstate": own,
				"b/main.tf": code(2000), "b/terraform.tfstate": own})
			testenv.Branch(t, repo, "wider", testenv.Files{"a/main.tf": code(3000), "b/main.tf": code(3000)})
			job := using(t, program)
			job.Jobs, job.Grants.Terraform.ProviderMirror = 4, mirror
			result := diff(t, repo, "wider", job)
			same(t, "edits", outline(result),
				[]string{"caused replace! random_integer.port,random_integer.port: max* 2000 -> 3000"})
			if len(result.Edits) == 1 {
				same(t, "causes", result.Edits[0].Causes,
					[]report.Cause{{File: "a/main.tf", Line: 3}, {File: "b/main.tf", Line: 3}})
			}

			job.Grants.Terraform.ProviderMirror = t.TempDir()
			result = diff(t, repo, "wider", job)
			same(t, "with an empty mirror", result.Targets[0].State, report.Unchecked)
			holds(t, printed(result), "hashicorp/random", "unless the operator grants")
		})
	}
}

func TestPlansGetOnlyWhatIsGranted(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	testenv.Write(t, filepath.Dir(outside), testenv.Files{"outside": "x"})
	t.Setenv("TF_VAR_granted", "GRANTED-Secret-1234")
	t.Setenv("TF_VAR_withheld", "yes")
	repo := testenv.NewRepo(t, testenv.Files{"main.tf": `output "here" { value = path.cwd }`})
	testenv.Branch(t, repo, "curious", testenv.Files{"more.tf": `
variable "granted" {}
variable "withheld" { default = "no" }
output "seen" { value = "${var.granted} withheld=${var.withheld} outside=${fileexists("` + outside + `")}" }`})
	job := using(t, "tofu")
	job.Grants.Env = []string{"TF_VAR_granted"}
	report := diff(t, repo, "curious", job)
	holds(t, printed(report), `"‹secret› withheld=no outside=false"`)
	same(t, "edits", outline(report), []string{"caused create output.seen", "pending create output.here"})

	job.Grants.NoSandbox = true
	report = diff(t, repo, "curious", job)
	holds(t, printed(report), `"‹secret› withheld=no outside=true"`)
	same(t, "edits without the sandbox", outline(report),
		[]string{"caused create output.seen", "pending create output.here"})
}

func TestWorkspacesVariablesAndBackendSettings(t *testing.T) {
	const code = localBackend +
		"variable \"size\" {}\nresource \"terraform_data\" \"disk\" { triggers_replace = var.size }\n"
	state := func(size int) string {
		return fmt.Sprintf(
			`{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "x", "resources": [{"mode": "managed",
			  "type": "terraform_data",
		  "name": "disk", "provider": "provider[\"terraform.io/builtin/terraform\"]",
		  "instances": [{"attributes": {"id": "1", "triggers_replace": {"value": %d, "type": "number"}}}]}]}`, size)
	}
	states := t.TempDir()
	testenv.Write(t, states, testenv.Files{"prod/terraform.tfstate": state(100), "test/terraform.tfstate": state(1)})
	repo := testenv.NewRepo(t,
		testenv.Files{"app/main.tf": code, "vars/prod.tfvars": "size = 100\n", "vars/test.tfvars": "size = 1\n"})
	testenv.Branch(t, repo, "shrink", testenv.Files{"vars/prod.tfvars": "size = 50\n"})

	// An apply holds the lock; a plan must neither wait for it nor fail.
	held, err := os.OpenFile(filepath.Join(states, "prod/terraform.tfstate"), os.O_RDWR, 0)
	if err == nil {
		defer held.Close()
		err = syscall.FcntlFlock(held.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	}
	if err != nil {
		t.Fatal(err)
	}
	job := using(t, "terraform")
	job.Grants.Paths = []string{states}
	job.Settings.Terraform.Roots = []config.TerraformRoot{{Path: "app", Workspaces: []string{"prod", "test"},
		VarFiles: []string{"../vars/{workspace}.tfvars"}, BackendConfig: map[string]string{"workspace_dir": states}}}
	report := diff(t, repo, "shrink", job)
	same(t, "edits", outline(report), []string{"caused replace! terraform_data.disk: triggers_replace* 100 -> 50"})
	holds(t, printed(report), "app:prod", "vars/prod.tfvars:1")
	same(t, "the other workspace is planned", report.Targets[1].Evaluated, false)
}

func TestErrorsQuoteNoCode(t *testing.T) {
	repo := testenv.NewRepo(t,
		testenv.Files{"main.tf": `variable "x" { sensitive = true }`, "terraform.tfvars": "x = \"LEAK\"\n"})
	testenv.Branch(t, repo, "typo", testenv.Files{"terraform.tfvars": "x = \"LEAK\" 1\n"})
	result := diff(t, repo, "typo", using(t, "tofu"))
	same(t, "state", result.Targets[0].State, report.Broken)
	holds(t, printed(result), "terraform.tfvars:1")
	lacks(t, published(t, result), "LEAK")
}

// The stand-in plays a provider that writes into the code's folders, as archive_file does.
func TestPlansDoNotSeeEachOthersLeavings(t *testing.T) {
	bin := t.TempDir()
	script := `#!/bin/sh
case $1 in
plan) [ -e ../left ] || [ -e .terraform/planted ] || [ -s ../kept ] && exit 3
	mkdir -p ../left/inner; [ -e edit ] && echo edited >../kept ;;
show) echo '{"resource_changes": []}' ;;
esac
exit 0`
	if err := os.WriteFile(filepath.Join(bin, "tofu"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	repo := testenv.NewRepo(t, testenv.Files{"kept": "", "a/main.tf": "", "b/main.tf": "", "b/edit": "",
		"c/main.tf": "", "c/.terraform/planted": ""})
	job := using(t, "tofu")
	job.Jobs, job.All = 1, true
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	result := diff(t, repo, "main", job)
	same(t, "failures", result.Failures, []report.Failure{})
	same(t, "planned", fmt.Sprint(len(result.Targets), result.Targets[2].Evaluated), "3 true")
	left, _ := filepath.Glob(filepath.Join(scratch, "fleetdiff-terraform-*"))
	same(t, "folders left", left, []string{})
}

func TestCheck(t *testing.T) {
	job := using(t, "terraform")
	job.Base, job.Head = testenv.Trees(t, testenv.NewRepo(t, testenv.Files{"main.tf": localBackend}), "main", "main")
	check := func(settings config.Repo, grants config.Grants) (string, error) {
		return enginetest.One(t, &diffing.Job{Base: job.Base, Head: job.Head, Settings: settings, Grants: grants},
			terraform.Find).Check(t.Context())
	}
	version, err := check(job.Settings, job.Grants)
	holds(t, fmt.Sprint(version, err), "Terraform v", "<nil>")
	_, err = check(job.Settings, config.Grants{Terraform: config.TerraformGrants{ProviderMirror: "relative"}})
	holds(t, fmt.Sprint(err), "provider_mirror")
	t.Setenv("PATH", t.TempDir())
	_, err = check(config.Repo{}, job.Grants)
	holds(t, fmt.Sprint(err), "neither `tofu` nor `terraform`")
}
