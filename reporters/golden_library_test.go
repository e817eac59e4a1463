package reporters_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

// TestGoldenLibrary splits the reclass example into a library of classes and a fleet for each
// site, and changes the library. One fleet pins an older commit of it, and the other none.
// The change breaks a host of one fleet.
func TestGoldenLibrary(t *testing.T) {
	library := testenv.NewRepo(t, testenv.Read(t, "../examples/reclass/main/classes"))
	pin := testenv.Git(t, library, "rev-parse", "main")
	base := testenv.Commit(t, library, "Describe the classes", testenv.Files{"README.md": "Classes\n"})
	head := testenv.Branch(t, library, "change", testenv.Read(t, "../examples/reclass/change/classes"))
	sites, out := t.TempDir(), t.TempDir()
	args := []string{"diff", "--base", "main", "--head", "change", "--out", out}
	for _, site := range []string{"ams", "nyc"} {
		files := testenv.Files{}
		for name, content := range testenv.Read(t, "../examples/reclass/main/nodes") {
			if strings.Contains(name, site) {
				files["nodes/"+name] = content
			}
		}
		if site == "nyc" {
			files[".gitmodules"] = "[submodule \"classes\"]\n\tpath = classes\n\turl = " + library + "\n"
		}
		fleet := filepath.Join(sites, site)
		if err := os.Rename(testenv.NewRepo(t, files), fleet); err != nil {
			t.Fatal(err)
		}
		if site == "nyc" {
			testenv.Git(t, fleet, "update-index", "--add", "--cacheinfo", "160000,"+pin+",classes")
			testenv.Git(t, fleet, "commit", "--quiet", "-m", "Pin the classes")
		}
		args = append(args, "--used-by", fleet+":classes")
	}
	if run := testenv.Fleetdiff(t, library, testenv.OutsideCI(), args...); run.Exit != 1 {
		t.Errorf("the exit status is %d\n%s", run.Exit, run.Stderr)
	}
	fixed := strings.NewReplacer(base[:7], "aaaaaaa", head[:7], "bbbbbbb", pin[:7], "ccccccc", sites+"/", "")
	all, reports := testenv.Read(t, out), testenv.Files{}
	for _, name := range []string{"report.md", "gerrit.txt", "report.txt"} {
		reports[name] = fixed.Replace(all[name])
	}
	checkGolden(t, "library", reports)
}
