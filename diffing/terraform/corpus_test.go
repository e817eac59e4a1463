package terraform_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/reporters"
)

var bothPrograms = flag.Bool("both", false, "plan every branch with both programs, instead of taking turns")

var programs = []string{"tofu", "terraform"}

type trueRoot struct {
	Addresses                          map[report.Attribution]map[string]string
	Caused, Altered, Resolved, Pending map[report.Action]int
	Listed                             int
	Outputs                            []string
	Error                              *struct{ First string }
}

type trueBranch struct {
	RootsToPlan  []string `json:"roots_to_plan"`
	NewRoots     []string `json:"new_roots"`
	DeletedRoots []string `json:"deleted_roots"`
	Roots        map[string]trueRoot
}

func readShared(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, name))
	if err == nil {
		err = json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// branchFacts are what expected.json does not say: the verdict, and what a reviewer must be told.
var branchFacts = map[string]struct {
	blocks bool
	says   []string
}{
	"mr/force-replace": {true,
		[]string{"size 4000 -> 100", "(unknown until applied)", "envs/gstg/terraform.tfvars:9"}},
	"mr/create-before-destroy": {true, []string{"key_bits 2048 -> 4096", "created before"}},
	"mr/index-shift":           {true, []string{"index shift"}},
	"mr/delete":                {true, []string{"envs/ops/terraform.tfvars:7"}},
	"mr/rename-without-moved":  {true, []string{"rename to `terraform_data.jump`"}},
	"mr/syntax-error":          {true, []string{"syntax error", "envs/ops/main.tf:1"}},
	"mr/prevent-destroy":       {true, []string{"prevent_destroy"}},
	"mr/deleted-root":          {true, []string{"9 objects"}},
	"mr/list-reorder":          {false, []string{"Likely cosmetic"}},
	"mr/case-only":             {false, []string{"Likely cosmetic: 3 resources"}},
	"mr/json-reformat":         {false, []string{"Likely cosmetic", "envs/dns/policy.json"}},
	"mr/big-number":            {false, []string{"9007199254740993"}},
	"mr/comment-only":          {false, []string{"would also destroy 5 resources"}},
	"mr/nested-module":         {false, []string{"would also destroy 5 resources", "modules/disk/main.tf:14"}},
	"mr/dirty-fix":             {false, []string{"would also destroy 3 resources"}},
	"mr/templatefile":          {false, []string{"set -eu", "modules/fleet/templates/startup.sh.tftpl:2"}},
	"mr/sensitive":             {false, []string{"‹new secret›"}},
}

func TestBranchesMatchTheirTrueEffects(t *testing.T) {
	var truth struct{ Branches map[string]trueBranch }
	readShared(t, "terraform/expected.json", &truth)
	repo := testenv.Generate(t, "terraform/make-repo")
	for i, branch := range slices.Sorted(maps.Keys(truth.Branches)) {
		for turn, program := range programs {
			if i%2 != turn && !*bothPrograms {
				continue
			}
			t.Run(branch+"/"+program, func(t *testing.T) {
				report := diff(t, repo, branch, using(t, program))
				for _, target := range report.Targets {
					checkRoot(t, report, target, truth.Branches[branch])
				}
				same(t, "roots", len(report.Targets), 6+len(truth.Branches[branch].NewRoots))
				same(t, "blocks", !report.Verdict.Pass, branchFacts[branch].blocks)
				text := published(t, report)
				holds(t, text, branchFacts[branch].says...)
				if strings.Contains(text, "CANARY") {
					t.Errorf("a secret is published:\n%s", text)
				}
				for line := range strings.Lines(reporters.Markdown(report, reporters.Options{})) {
					if strings.HasPrefix(line, "/") || strings.HasPrefix(line, "@example") {
						t.Errorf("a value starts a line of the comment: %s", line)
					}
				}
			})
		}
	}
}

func checkRoot(t *testing.T, result *report.Report, target report.Target, branch trueBranch) {
	t.Helper()
	want, affected := branch.Roots[target.Name]
	state := report.Unchanged
	switch {
	case slices.Contains(branch.DeletedRoots, target.Name):
		same(t, target.Name, target.State, report.Removed)
		return
	case slices.Contains(branch.NewRoots, target.Name):
		state = report.Added
	case want.Error != nil:
		state = report.Broken
		holds(t, result.Failures[0].Message, want.Error.First)
	case affected:
		state = report.Changed
	}
	same(t, target.Name+" state", target.State, state)
	same(t, target.Name+" planned", target.Evaluated, slices.Contains(branch.RootsToPlan, target.Name))
	same(t, target.Name+" caused", target.Actions, want.Caused)
	same(t, target.Name+" altered", target.Altered, sum(want.Altered))
	same(t, target.Name+" resolved", target.Resolved, sum(want.Resolved))
	if affected {
		same(t, target.Name+" pending", target.Pending, sum(want.Pending))
		same(t, target.Name+" total", target.Total, want.Listed)
	}
	addresses, outputs := map[report.Attribution]map[string]string{}, []string{}
	for _, edit := range result.Edits {
		for _, at := range edit.Resources {
			if at.Target != target.Name || !edit.Attribution.ByChange() {
				continue
			}
			if len(edit.Causes) == 0 {
				t.Errorf("%s has no cause", at.Address)
			}
			if name, isOutput := strings.CutPrefix(at.Address, "output."); isOutput {
				outputs = append(outputs, name)
				continue
			}
			if addresses[edit.Attribution] == nil {
				addresses[edit.Attribution] = map[string]string{}
			}
			addresses[edit.Attribution][at.Address] = string(edit.Action)
		}
	}
	same(t, target.Name+" addresses", addresses, want.Addresses)
	same(t, target.Name+" outputs", outputs, want.Outputs)
}

func sum(counts map[report.Action]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func sharedText(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPublicPlansGiveTheirCounts(t *testing.T) {
	var index struct {
		Plans []struct {
			File, Kind string
			Counts     map[report.Action]int
			Drift      int `json:"drift_entries"`
			Outputs    int `json:"outputs_changed"`
			Errored    bool
		}
	}
	readShared(t, "terraform/plans/index.json", &index)
	for _, want := range index.Plans {
		t.Run(want.File, func(t *testing.T) {
			text := sharedText(t, "terraform/plans/"+want.File)
			subjects, idle := map[engine.Subject]int{}, 0
			for _, item := range readPlan(t, text).Items {
				if subjects[item.Planned.Subject]++; item.Planned.Subject == engine.Object &&
					item.Planned.Action == "" {
					idle++
				}
			}
			same(t, "reads", subjects[engine.DeferredRead], want.Counts["read"])
			if want.Kind != "text" {
				same(t, "no-ops", idle, want.Counts["no-op"])
				same(t, "drift", subjects[engine.DriftedObject], want.Drift)
				same(t, "outputs", subjects[engine.Output], want.Outputs)
			}
			result := reportOn(t, text, "")
			if all := published(t, result); strings.Contains(all, "CANARY") || strings.Contains(all, "excerpt") ||
				strings.Contains(all, "disagree") {
				t.Errorf("a secret, or a doubt about a whole plan:\n%s", reporters.Terminal(result, false))
			}
			if same(t, "broken", result.Targets[0].State == report.Broken, want.Errored); want.Errored {
				return
			}
			maps.DeleteFunc(want.Counts,
				func(action report.Action, n int) bool { return n == 0 || action == "read" || action == "no-op" })
			same(t, "actions", result.Targets[0].Actions, want.Counts)
			same(t, "blocks", !result.Verdict.Pass, want.Counts[report.Delete]+want.Counts[report.Replace] > 0)
		})
	}
}

func TestTicketLeadsWithTheDisk(t *testing.T) {
	report := reportOn(t, sharedText(t, "samples/dirty-plan-ticket.txt"), "")
	same(t, "edits", outline(report), []string{
		`caused replace! module.prometheus-app.google_compute_disk.default[0]: size* 4000 -> 100; type* ` +
			`"pd-standard" -> "pd-ssd"`,
		`caused replace! module.pubsubbeat.google_pubsub_topic.mytopic[7]: name* "pubsub-geo-inf-gprd" -> ` +
			`"pubsub-rspec-inf-gprd"`,
		`caused replace! module.pubsubbeat.google_compute_instance.default[7]`,
		`caused update module.prometheus-db.google_compute_instance.default[1]: attached_disk[0].source`,
		`caused update~ module.postgres-zfs.google_compute_instance.instance_with_attached_disk: ` +
			`metadata.block-project-ssh-keys "true" -> "TRUE"`,
		`caused update~ module.prometheus-app.google_compute_instance_group.default[0]: named_port`,
	})
	holds(t, reporters.Terminal(report, false), "(unknown until applied)", "only an excerpt")
}
