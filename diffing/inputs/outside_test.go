package inputs_test

import (
	"slices"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func TestEachKindNoticesOnlyItsEditsOfARepository(t *testing.T) {
	file := func(path, id string) git.File { return git.File{Path: "/srv/" + path, ID: id} }
	before := inputs.Outside{Repositories: []git.File{file("a/x", "1"), file("ab", "1")}}
	for edit, c := range map[string]struct {
		files   []git.File
		noticed []engine.Kind
	}{
		"a neighbour": {[]git.File{file("a/x", "1"), file("ab", "2")}, nil},
		"content":     {[]git.File{file("a/x", "2")}, []engine.Kind{engine.Folder}},
		"a new file":  {[]git.File{file("a/x", "1"), file("a/y", "1")}, []engine.Kind{engine.Folder, engine.Listing}},
		"all gone":    {nil, []engine.Kind{engine.Folder, engine.Listing, inputs.Exists}},
	} {
		after := inputs.Outside{Repositories: c.files}
		for _, kind := range []engine.Kind{engine.Folder, engine.Listing, inputs.Exists} {
			noticed := before.Digest(kind, "/srv/a") != after.Digest(kind, "/srv/a/")
			if noticed != slices.Contains(c.noticed, kind) {
				t.Errorf("%s: noticed by %s is %v", edit, kind, noticed)
			}
		}
	}
}

func TestOnlyGrantedPathsAreLookedAt(t *testing.T) {
	granted, other := t.TempDir(), t.TempDir()
	outside := inputs.Outside{Granted: []string{granted}}
	for dir, want := range map[string]bool{granted: true, other: false} {
		before := outside.Digest(engine.Folder, dir)
		testenv.Write(t, dir, testenv.Files{"module/file": "1"})
		noticed, listed := before != outside.Digest(engine.Folder, dir), len(outside.Entries(dir)) == 1
		if noticed != want || listed != want {
			t.Errorf("granted %v, but noticed %v and listed %v", want, noticed, listed)
		}
	}
}
