package trace

import (
	"os"
	"path/filepath"
	"testing"

	"fleetdiff/internal/cache"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func TestInputsNoticeWhatTheyCover(t *testing.T) {
	dir := testenv.NewRepo(t, testenv.Files{"edited/a": "1", "grown/a": "1", "grown-not/a": "1"})
	testenv.Branch(t, dir, "change", testenv.Files{"edited/a": "2", "grown/b": "1"})
	before, after := testenv.Trees(t, dir, "main", "change")
	for _, test := range []struct {
		kind  Kind
		path  string
		holds bool
	}{
		{File, "edited/a", false}, {File, "grown/a", true}, {File, "grown/b", false}, {File, "absent", true},
		{Folder, "edited", false}, {Folder, "edited/a", false}, {Folder, "grown-not", true}, {Folder, "grow", true}, {Folder, ".", false},
		{Listing, "edited", true}, {Listing, "grown", false}, {Listing, "grown/b", false},
	} {
		input := Record(before, test.kind, test.path)
		covered := false
		for _, change := range git.Changes(before, after) {
			covered = covered || input.Covers(change)
		}
		if !input.Holds(before) || input.Holds(after) != test.holds || covered == test.holds {
			t.Errorf("%s %s: holds %v, covered %v", test.kind, test.path, input.Holds(after), covered)
		}
	}
}

func TestInstalledFollowsLinksWithoutLooping(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"real/init.pp": "1", "modules/.keep": ""})
	for link, target := range map[string]string{"modules/m": "../real", "real/loop": "."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	first := Installed(dir + "/modules")
	if Installed(dir+"/modules") != first {
		t.Error("the digest is not steady")
	}
	testenv.Write(t, dir, testenv.Files{"real/init.pp": "22"})
	if Installed(dir+"/modules") == first {
		t.Error("an upgrade behind a symlink went unnoticed")
	}
}

func TestStore(t *testing.T) {
	var got []string
	store := Store{Cache: cache.Dir(t.TempDir())}
	store.PutJSON("key", []string{"a"})
	if !store.GetJSON("key", &got) || len(got) != 1 || store.GetJSON("other", &got) {
		t.Errorf("got %v", got)
	}
	Store{}.PutJSON("key", 1)
	if (Store{}).GetJSON("key", &got) {
		t.Error("a store without a cache kept something")
	}
}
