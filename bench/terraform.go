package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

var terraformRows = []row{
	{name: "terraform-roots", run: terraformRoots, diffs: true},
	{name: "terraform-plan", run: terraformPlan},
	{name: "terragrunt", run: terragruntUnits, diffs: true},
}

var tofuEnv = []string{"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_CLI_CONFIG_FILE=" + os.DevNull}

const barePlan = `tofu init -input=false -no-color >/dev/null && ` +
	`tofu plan -input=false -no-color -lock=false -out=plan >/dev/null && ` +
	`tofu show -json plan >plan.json`

func terraformRoots(b *bench) ([]result, error) {
	const branch = "mr/shared-module"
	roots := b.size(200, 10)
	repo, err := b.generate("terraform/make-repo", strconv.Itoa(roots))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("Terraform: %d roots, a shared module changed", roots)
	ours, report, err := b.diff(work, repo, "", branch)
	if err != nil || b.baseline != nil {
		return nil, err
	}
	theirs, err := b.planEach(repo, branch, report.Targets, barePlan)
	if err != nil {
		return nil, err
	}
	return []result{{work: work,
		peer: "bare `tofu` init, plan and show of both sides of the same roots, as many at once",
		ours: ours, theirs: theirs,
		targets: []target{
			atMostTheTime(1.1),
			fact("at most 1.1 times the CPU", float64(ours.CPU) <= 1.1*float64(theirs.CPU)),
		}}}, nil
}

// sides checks out main and a branch.
func (b *bench) sides(repo, branch string) (base, head string, err error) {
	base, head = b.path("base"), b.path("head")
	err = b.git(repo, "worktree add -q --detach "+base+" main", "worktree add -q --detach "+head+" "+branch)
	return base, head, err
}

// planEach runs a script that leaves plan.json on both sides of the roots that fleetdiff planned, as many at once.
func (b *bench) planEach(repo, branch string, roots []report.Target, script string) (usage, error) {
	base, head, err := b.sides(repo, branch)
	if err != nil {
		return usage{}, err
	}
	line := []string{"sh", "-c", `printf '%s\0' "$@" | xargs -0 -n 1 -P ` + strconv.Itoa(runtime.GOMAXPROCS(0)) +
		` sh -c 'cd "$0" && ` + script + `'`, "sh"}
	for _, root := range roots {
		if root.Evaluated {
			line = append(line, filepath.Join(base, root.Name), filepath.Join(head, root.Name))
		}
	}
	used, _, err := b.measure(command{line: line, env: tofuEnv, offline: true})
	for _, root := range roots {
		err = cmp.Or(err, agreeOnPlan(root, filepath.Join(head, root.Name, "plan.json")))
	}
	return used, err
}

func agreeOnPlan(root report.Target, file string) error {
	if !root.Evaluated {
		return nil
	}
	var plan struct {
		Changes []struct{ Change struct{ Actions []string } } `json:"resource_changes"`
	}
	data, err := os.ReadFile(file)
	if err := cmp.Or(err, json.Unmarshal(data, &plan, json.MatchCaseInsensitiveNames(true))); err != nil {
		return err
	}
	changes := 0
	for _, resource := range plan.Changes {
		if resource.Change.Actions[0] != "no-op" {
			changes++
		}
	}
	if ours := root.Changed - root.Resolved + root.Pending; ours != changes || root.State != report.Changed {
		return fmt.Errorf("%s: tofu plans %d changes, and fleetdiff calls it %s with %d",
			root.Name, changes, root.State, ours)
	}
	return nil
}

const largeRoot = `
resource "terraform_data" "instance" {
  count = %d
  input = {
    name         = "web-${count.index}"
    machine_type = "standard-4"
    metadata     = { agent = %q, kernel = "4.10.0", block-ssh-keys = "true" }
  }
}
resource "terraform_data" "disk" {
  triggers_replace = { size = %d }
}
`

// largeState is what applying largeRoot leaves, and a firewall. Writing it is far quicker than applying.
func largeState(instances int) string {
	const (
		resource = `{"mode": "managed", "type": "terraform_data", "name": %q, ` +
			`"provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [%s]}`
		input = `{"value": {"name": "web-%d", "machine_type": "standard-4",
			"metadata": {"agent": "1.0", "kernel": "4.10.0", "block-ssh-keys": "true"}},
			"type": ["object", {"name": "string", "machine_type": "string",
			"metadata": ["object", {"agent": "string", "kernel": "string", "block-ssh-keys": "string"}]}]}`
	)
	all := make([]string, instances)
	for i := range all {
		all[i] = fmt.Sprintf(`{"index_key": %d, "attributes": {"id": "%036d", "input": %[3]s, "output": %[3]s}}`,
			i, i, fmt.Sprintf(input, i))
	}
	return `{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "bench", ` +
		`"resources": [` + strings.Join([]string{
		fmt.Sprintf(resource, "instance", strings.Join(all, ",")),
		fmt.Sprintf(resource, "disk", `{"attributes": {"id": "disk", "triggers_replace": `+
			`{"value": {"size": 4000}, "type": ["object", {"size": "number"}]}}}`),
		fmt.Sprintf(resource, "firewall", `{"attributes": {"id": "firewall"}}`)}, ",") + "]}"
}

func terraformPlan(b *bench) ([]result, error) {
	changes, dir := b.size(5000, 500), b.path("root")
	err := writeFiles(dir, map[string]string{"main.tf": fmt.Sprintf(largeRoot, changes-2, "2.0", 100),
		"terraform.tfstate": largeState(changes - 2)})
	if err != nil {
		return nil, err
	}
	_, _, err = b.measure(command{line: []string{"sh", "-c", barePlan}, dir: dir, env: tofuEnv, offline: true})
	if err != nil {
		return nil, err
	}
	ours, comment, err := b.median(b.fleetdiff(dir, "", "report", "plan.json", "--format", "markdown"))
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "plan.json"))
	decoding, decodeErr := inProcess(func() error { return json.Unmarshal(data, new(any)) })
	if err := cmp.Or(err, decodeErr); err != nil {
		return nil, err
	}
	lines := strings.Split(string(comment), "\n")
	top := strings.Join(lines[:min(len(lines), 15)], "\n")
	named := strings.Contains(top, "terraform_data.firewall") && strings.Contains(top, "size 4000 -> 100")
	return []result{{work: fmt.Sprintf("Terraform: the comment for a plan with %s changes", words.Number(changes)),
		peer: "only decoding it into `any`, twice", ours: ours, theirs: decoding.times(2),
		targets: []target{lessCPU(1), underMB(200), fact("the deletion and the shrink in the first 15 lines", named)},
		note:    fmt.Sprintf("The comment has %s bytes.", words.Number(len(comment)))}}, nil
}
