package reclass_test

import (
	"path/filepath"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/mount"
	"fleetdiff/internal/git"
	"fleetdiff/internal/mirror"
	"fleetdiff/internal/testkit/testenv"
)

// TestRealInventoryWithItsClassesInASubmodule has each change as a bump of the submodule, and as one of the library.
func TestRealInventoryWithItsClassesInASubmodule(t *testing.T) {
	const place = "classes/system"
	whole, home := testenv.Generate(t, "pillar/mcp/make-repo"), t.TempDir()
	library, fleet := filepath.Join(home, "library"), filepath.Join(home, "fleet")
	testenv.Git(t, home, "clone", "--quiet", "--bare", whole, library)
	testenv.Git(t, home, "clone", "--quiet", whole, fleet)
	classesOf := func(branch string, parents ...string) string {
		return testenv.Git(t, library,
			append([]string{"commit-tree", "-m", branch, branch + ":" + place}, parents...)...)
	}
	start := classesOf("main")
	testenv.Git(t, fleet, "rm", "-r", "--quiet", place)
	testenv.Pin(t, fleet, "main", place, "../library", start)
	testenv.Git(t, fleet, "remote", "remove", "origin")
	clone, err := git.Open(t.Context(), fleet)
	if err != nil {
		t.Fatal(err)
	}
	defer clone.Close()
	classes, err := clone.Related(t.Context(), library)
	if err != nil {
		t.Fatal(err)
	}
	mounter := &mount.Mounter{Fetcher: &mount.Local{Clone: clone, Mirrors: mirror.Set{Dir: t.TempDir()}}}
	main := mount.Change{Repository: &mount.Repository{Repo: clone}, Base: testenv.Tip(t, fleet, "main")}

	branches := []string{"seed", "03-mongodb-port", "07-versions-to-defaults", "01-no-body-buffering",
		"02-apache-default-ports", "04-team-member-no-effect", "05-drop-telegraf-key", "06-keystone-region",
		"08-containerd-default", "09-rotate-ssh-key"}
	for _, branch := range branches[:testenv.Size(1, len(branches))] {
		edited := classesOf(branch, "-p", start)
		testenv.Git(t, library, "branch", "split-"+branch, edited)
		testenv.Pin(t, fleet, branch+"-bump", place, "../library", edited)
		bump, change := main, &mount.Linked{Is: mount.Recognise(t.Context(), &mount.Repository{Repo: classes})}
		bump.Steps = []git.Step{{Head: branch + "-bump"}}
		change.Change = mount.Change{Repository: &mount.Repository{Repo: classes}, Base: start,
			Steps: []git.Step{{Head: edited}}}
		for name, sides := range map[string]func() (*mount.Sides, error){
			"bump":    func() (*mount.Sides, error) { return mounter.Sides(t.Context(), bump) },
			"library": func() (*mount.Sides, error) { return mounter.Sides(t.Context(), main, change) },
		} {
			t.Run(branch+"/"+name, func(t *testing.T) {
				mounted, err := sides()
				if err != nil {
					t.Fatal(err)
				}
				job := &diffing.Job{}
				job.Mount(mounted)
				checkAgainstReclass(t, branch, job)
			})
		}
	}
}
