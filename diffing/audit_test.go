package diffing_test

import (
	"fmt"
	"testing"
	"time"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// forgetful gives each host its own file and what more returns, and names only the file as an input.
func forgetful(more func(host string) string) engine.Finder {
	info := pillarInfo
	info.Cached, info.Unstable = true, true
	return enginetest.Scripted{Info: info,
		Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
			name, text := "hosts/"+request.Target, request.Saved
			if text == nil {
				own, _ := tree.ReadFile(name)
				text = fmt.Appendf(nil, "%s\nmore: %s", own, more(request.Target))
			}
			snapshot, err := pillar(string(text))
			snapshot.Inputs, snapshot.Saved = []engine.Input{{Kind: engine.File, Path: name}}, text
			return snapshot, err
		}}.Find
}

func audit(t *testing.T, job *diffing.Job, find engine.Finder, thenWarm bool) string {
	t.Helper()
	session, err := diffing.Open(t.Context(), job, find)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	found, err := session.Audit(t.Context())
	if err == nil && thenWarm {
		err = session.Warm(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(found)
}

func TestOneWrongRecordDropsThemAll(t *testing.T) {
	t.Parallel()
	job, unseen := changeJob(t, "", twoHosts, testenv.Files{"README.md": ""}), map[string]string{"a": "old", "b": "old"}
	find := forgetful(func(host string) string { return unseen[host] })
	for _, step := range []struct {
		a, want string
		warm    bool
	}{
		{"old", "{0 []}", true},
		{"old", "{2 []}", false},
		{"new", "{1 [a]}", false},
		{"new", "{0 []}", true}, // the record of b went too
		{"newer", "{1 [a]}", true},
		{"newer", "{2 []}", false}, // the session that dropped them has filled the cache again
	} {
		unseen["a"] = step.a
		if got := audit(t, job, find, step.warm); got != step.want {
			t.Fatalf("%+v gives %s", step, got)
		}
	}
}

func TestAClockIsNoWrongRecord(t *testing.T) {
	t.Parallel()
	job, offset := changeJob(t, "", testenv.Files{"hosts/a": "k: 1"}, testenv.Files{"README.md": ""}), int64(0)
	find := forgetful(func(string) string { return fmt.Sprint(time.Now().Unix() + offset) })
	enginetest.Warm(t, job, find)
	offset = 3600
	if got := audit(t, job, find, false); got != "{1 []}" {
		t.Errorf("got %s", got)
	}
}
