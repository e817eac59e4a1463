package reporters_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/reporters"
)

// everyText returns the comment, the Gerrit message and the terminal's text, without their markup.
func everyText(result *report.Report, options reporters.Options) []string {
	plain := strings.NewReplacer("`", "", "**", "", "  \n", "\n")
	return []string{plain.Replace(reporters.Markdown(result, options)),
		plain.Replace(reporters.Gerrit(result, options)), reporters.Terminal(result, false)}
}

func TestEffectsComeBeforeTheEditsAndSayWhereTheyComeFrom(t *testing.T) {
	line := report.Cause{File: "web1.yml", Line: 3}
	collected := keyEdit(report.Delete, "Member[web1]", "db1", line)
	collected.Through = []string{"web1"}
	result := keyReport(collected)
	result.Targets[3].State = report.Removed
	result.Failures = []report.Failure{{Engine: "reclass", State: report.Broken, Targets: []string{"db2"},
		Message: "declared twice", Through: []string{"web1", "web2"}}}
	result.Effects = []report.Effect{
		{Engine: "reclass", Kind: report.Stop, Address: "Service[ferm]", Targets: []string{"db1", "db2"},
			By: []string{"Service[ferm]"}},
		{Engine: "reclass", Kind: report.Restart, Address: "Service[haproxy]", Targets: []string{"db1"},
			By: []string{"Member[web1]"}, Through: []string{"web1"}, Causes: []report.Cause{line}},
	}
	for _, text := range everyText(result, reporters.Options{}) {
		inOrder(t, text, "Removes 1 host: web2", "Stops Service[ferm] on 2 hosts (db[1-2])\n",
			"Restarts Service[haproxy] on db1, through web1's export", "web1.yml:3",
			"declared twice", "through the exports of web[1-2]", "n db1, through web1's export",
			"@@ remove Member[web1]")
	}
}

func TestARestartIsNamedWithItsCausesThoughManyCommandsRun(t *testing.T) {
	a, b := report.Cause{File: "a.yml", Line: 1}, report.Cause{File: "web2.yml", Line: 2}
	web := []string{"web1", "web2"}
	result := keyReport()
	result.Effects = []report.Effect{{Engine: "reclass", Kind: report.Restart, Address: "Service[nginx]", Targets: web,
		Causes: []report.Cause{a, b}, Reach: report.Reach{{Cause: a, Targets: web}, {Cause: b, Targets: web[1:]}}}}
	for n := range 30 {
		result.Effects = append(result.Effects, report.Effect{Engine: "reclass", Kind: report.Run,
			Address: fmt.Sprintf("Exec[%d]", n), Targets: []string{fmt.Sprint("host", n)}})
	}
	for _, text := range everyText(result, reporters.Options{}) {
		inOrder(t, text, "Restarts Service[nginx] on 2 hosts", "a.yml:1", "web2.yml:2 (on web2)\n", "Runs Exec[0]")
	}
}

func TestATitleDoesNotCallARemovalAnAddition(t *testing.T) {
	result := keyReport(keyEdit(report.Create, "User[alice]", "db1"))
	result.Effects = []report.Effect{
		{Engine: "reclass", Kind: report.Remove, Address: "User[alice]", Targets: []string{"db1"}},
	}
	got := titlesOf(reporters.Markdown(result, reporters.Options{}))[0]
	if got != "db1 (1% of keys): remove User[alice]" {
		t.Errorf("got %q", got)
	}
}

func TestManyEffectsAreCountedByKind(t *testing.T) {
	result := keyReport()
	result.Targets[3].State = report.Removed
	for n := range 300 {
		result.Effects = append(result.Effects, report.Effect{Engine: "reclass", Kind: report.EffectKinds[2+n/150],
			Address: fmt.Sprintf("Item[%d]", n), Targets: []string{fmt.Sprint("host", n)}})
	}
	for _, text := range everyText(result, reporters.Options{Budget: 1500})[:2] {
		inOrder(t, text, "Removes 1 host: web2", "Restarts Item[0] on 1 host", "more\n",
			"Runs Item[150] on 1 host", "more\n")
	}
}

func TestRootsThatReadEachOtherAreGivenInOrder(t *testing.T) {
	result := &report.Report{
		Engines: report.Engines{{Name: "terraform", Noun: "root", Unit: "resource", Plans: true}},
		Order:   []string{"network", "app"},
		Edits: []report.Edit{{Engine: "terraform", Action: report.Replace, Attribution: report.Caused, Destroys: true,
			Address: "vm.a", Targets: []string{"app"}, Through: []string{"network"},
			Resources: []report.Location{{Target: "app", Address: "vm.a"}}}},
	}
	for _, text := range everyText(result, reporters.Options{}) {
		inOrder(t, text, "vm.a in app, through network's output.", "Apply in this order: network, then app.")
	}
}

func TestAChangeThatWaitsOffersNoAccept(t *testing.T) {
	result := keyReport()
	result.Verdict = report.Verdict{Reasons: []string{"It waits."}}
	result.Dependencies = []report.Dependency{
		{Name: "ops/data!3", URL: "https://forge.example/3", State: report.DependencyOpen, Mounted: true},
		{Name: "ops/old!1", State: report.DependencyMerged},
	}
	comment := reporters.Markdown(result, reporters.Options{Commands: true})
	inOrder(t, comment, "**Judged together with** [`ops/data!3`](https://forge.example/3)\n", "fleetdiff rerun")
	if strings.Contains(comment, "fleetdiff accept") {
		t.Errorf("got\n%s", comment)
	}
}
