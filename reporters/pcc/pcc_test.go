package pcc_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/input"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/reporters/pcc"
)

type pccFile struct {
	Host, State, Description string
	Diff                     map[string]*struct {
		Total   int
		Removed []string            `json:"only_in_self"`
		Added   []string            `json:"only_in_other"`
		Diffs   []map[string]string `json:"resource_diffs"`
		Percent string              `json:"perc_changed"`
	}
}

// parsePCCFile sorts what PCC leaves in the order of a Python set, and drops the texts if they are known to differ.
func parsePCCFile(t *testing.T, data []byte, namesOnly bool) pccFile {
	t.Helper()
	var file pccFile
	if err := json.Unmarshal(data, &file, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	for _, view := range file.Diff {
		if view == nil {
			continue
		}
		slices.SortFunc(view.Diffs, func(a, b map[string]string) int {
			return strings.Compare(a["resource"], b["resource"])
		})
		for _, diff := range view.Diffs {
			diff["parameters"] = strings.Join(slices.Sorted(strings.Lines(diff["parameters"])), "")
			if namesOnly {
				delete(diff, "parameters")
				delete(diff, "content")
			}
		}
	}
	return file
}

func pccOfCase(t *testing.T, dir, host string) map[string][]byte {
	t.Helper()
	load := func(name string) map[string]engine.Loader {
		return map[string]engine.Loader{host: func() (*engine.Snapshot, error) {
			data, err := input.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			_, snapshot, err := catalog.Read(data)
			return snapshot, err
		}}
	}
	report, err := diffing.Run(t.Context(), &diffing.Job{KeepItems: true},
		engine.Saved(puppet.Info(), load("base.json.gz"), load("change.json.gz")))
	if err != nil {
		t.Fatal(err)
	}
	files, err := pcc.Files(report)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestPCCAgreesWithPCC(t *testing.T) {
	// The texts that differ on purpose, with what fleetdiff's must hold.
	otherText := map[string]string{"secret-plain": "‹new secret›", "secret-sensitive": "‹new secret›",
		"non-ascii": "réservé à Åsa", "edge-values": "+AAI=",
		"hiera-lookup-options": "{'kernel.panic': 30, 'net.core.somaxconn': 1024, 'vm.swappiness': 1}"}
	cases, _ := filepath.Glob(testenv.Shared(t, "puppet/pcc-cases") + "/*")
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range cases {
		name := filepath.Base(dir)
		t.Run(name, func(t *testing.T) {
			theirs, err := os.ReadFile(filepath.Join(dir, "host.json"))
			if err != nil {
				t.Fatal(err)
			}
			want := parsePCCFile(t, theirs, otherText[name] != "")
			ours := pccOfCase(t, dir, want.Host)["pcc/"+want.Host+"/host.json"]
			got := parsePCCFile(t, ours, otherText[name] != "")
			if name == "edge-differ-fails" { // PCC's own differ throws
				if got.State != "core_diff" {
					t.Errorf("got %s", ours)
				}
				return
			}
			if !reflect.DeepEqual(got, want) || !strings.Contains(string(ours), otherText[name]) ||
				strings.Contains(string(ours), "-secret-") {
				t.Errorf("got\n%.3000s\nwant\n%.3000s", ours, theirs)
			}
		})
	}
}

func TestPCCBuildListsOnlyPuppetHosts(t *testing.T) {
	files, err := pcc.Files(&report.Report{Targets: []report.Target{
		{Name: "../b", Engine: "puppet", State: report.Unchecked},
		{Name: "a", Engine: "puppet", State: report.Broken},
		{Name: "root", Engine: "terraform", State: report.Changed},
	}})
	const want = `{"puppet_version":"","job_id":null,"change_id":null,"hosts":["../b","a"],"states":{` +
		`"cancelled":{"description":"Not run due to --fail-fast","hosts":["../b"]},` +
		`"error":{"description":"Failed to compile when change is applied","hosts":["a"]}}}`
	if err != nil || string(files["pcc/build.json"]) != want || len(files) != 3 ||
		files["pcc/..%2Fb/host.json"] == nil {
		t.Errorf("got %q, %v", files, err)
	}
}
