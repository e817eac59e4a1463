package reclass_test

import (
	"slices"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/reclass"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

func mustJSON(t testing.TB, data []byte) *value.Value {
	t.Helper()
	v, err := value.FromJSON(data)
	if err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}

func folder(t testing.TB, files testenv.Files) *git.Tree {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	tree, err := git.Folder(dir)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func renderFiles(t testing.TB, files testenv.Files) map[string]diffing.Rendering {
	t.Helper()
	return render(t, folder(t, files))
}

func render(t testing.TB, tree *git.Tree, hosts ...string) map[string]diffing.Rendering {
	t.Helper()
	names, err := selector.Parse(hosts)
	if err != nil {
		t.Fatal(err)
	}
	session, err := diffing.Open(t.Context(), &diffing.Job{Base: tree, Head: tree, Jobs: 1}, reclass.Find)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	all := map[string]diffing.Rendering{}
	if err := session.Render(t.Context(), names, true, func(one diffing.Rendering) error {
		one.JSON = slices.Clone(one.JSON)
		all[one.Name] = one
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

func run(t testing.TB, job *diffing.Job) *report.Report {
	t.Helper()
	report, err := diffing.Run(t.Context(), job, reclass.Find)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func inState(report *report.Report, state report.State) (names []string) {
	for _, target := range report.Targets {
		if target.State == state {
			names = append(names, target.Name)
		}
	}
	return names
}
