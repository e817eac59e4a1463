package diffing_test

import (
	"errors"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

func TestGate(t *testing.T) {
	const same = "{a: 1, b: 2, ssh: {port: 22}}"
	before := fleet{"web1": same, "web2": same, "db1": same, "db2": same}
	for _, c := range []struct {
		name, settings, db1, reason string
	}{
		{"an edit passes", "", "{a: 2, b: 2, ssh: {port: 22}}", ""},
		{"a broken host blocks", "", "error: no", "1 host no longer renders."},
		{"unless that is allowed", "gate: {allow: [broken]}", "error: no", ""},
		{"an unchecked host blocks", "gate: {allow: [broken]}", "{", "1 host could not be checked."},
		{"the fleet's share at the limit", "gate: {max_fleet_percent: 25}", "{a: 2}", ""},
		{"and over it", "gate: {max_fleet_percent: 24.9}", "{a: 2}",
			"25% of the hosts are affected, more than the limit of 24.9%."},
		{"a limit of nothing", "gate: {max_fleet_percent: 0}", same, ""},
		{"a host's share", "gate: {max_target_percent: 50}", "{ssh: {port: 22}}",
			"1 host changes by more than the limit of 50%: `db1`."},
		{"a protected host", "gate: {protected_targets: ['db*']}", "{a: 2}",
			"The change affects 1 protected host: `db1`."},
		{"another host", "gate: {protected_targets: ['web*']}", "{a: 2}", ""},
		{"a protected key", "gate: {protected_resources: ['ssh:*']}", "{a: 1, b: 2, ssh: {port: 23}}",
			"The change edits what is protected: `ssh:port`."},
		{"the map above it", "gate: {protected_resources: ['ssh:port']}", "{a: 1, b: 2}",
			"The change edits what is protected: `ssh`."},
		{"the map emptied", "gate: {protected_resources: ['ssh:port']}", "{a: 1, b: 2, ssh: {}}",
			"The change edits what is protected: `ssh`."},
		{"another key", "gate: {protected_resources: ['ssh:*']}", "{a: 2, ssh: {port: 22}}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			verdict := run(t, jobWith(t, c.settings),
				saved(before, fleet{"web1": same, "web2": same, "db1": c.db1, "db2": same})).Verdict
			if verdict.Pass != (c.reason == "") || strings.Join(verdict.Reasons, "\n") != c.reason {
				t.Errorf("got %+v", verdict)
			}
		})
	}
}

func TestCommentOnlyPassesAndKeepsItsReasons(t *testing.T) {
	verdict := run(t, jobWith(t, "gate: {comment_only: true}"),
		saved(fleet{"a": "a: 1"}, fleet{"a": "error: no"})).Verdict
	if !verdict.Pass || !verdict.CommentOnly || len(verdict.Reasons) != 1 {
		t.Errorf("got %+v", verdict)
	}
}

func TestARunThatFailedBlocksWhateverIsAllowed(t *testing.T) {
	result := diffing.Failed(report.Change{}, errors.New("cannot fetch https://bot:hunter2hunter2@git.example.org/"),
		config.Gate{})
	everything := config.Gate{Allow: []string{"broken", "failing", "unchecked", "removed_root", "delete", "replace"}}
	if verdict := gate.JudgeSaved(result, everything); verdict.Pass ||
		verdict.Reasons[0] != "cannot fetch https://bot:‹secret›@git.example.org/" {
		t.Errorf("got %+v", verdict)
	}
}

func TestFingerprintFollowsTheBlockingFindings(t *testing.T) {
	fingerprint := func(commit string, after fleet) string {
		job := jobWith(t, "gate: {protected_targets: [c]}")
		job.Change.Head = commit
		return run(t, job, saved(fleet{"a": "k: 1", "b": "k: 1", "c": "k: 1"}, after)).Verdict.Fingerprint
	}
	accepted := fingerprint("1", fleet{"a": "error: no", "b": "k: 1", "c": "k: 2"})
	if fingerprint("2", fleet{"a": "error: no", "b": "k: 5", "c": "k: 2"}) != accepted {
		t.Error("an edit that does not block undoes an acceptance")
	}
	for name, after := range map[string]fleet{
		"another error":          {"a": "error: other", "b": "k: 1", "c": "k: 2"},
		"another broken host":    {"a": "k: 1", "b": "error: no", "c": "k: 2"},
		"another protected edit": {"a": "error: no", "b": "k: 1", "c": "k: 3"},
	} {
		if fingerprint("1", after) == accepted {
			t.Errorf("an acceptance holds for %s", name)
		}
	}
	unchecked := fleet{"a": "{", "b": "k: 1", "c": "k: 1"}
	if fingerprint("1", unchecked) == fingerprint("2", unchecked) {
		t.Error("accepting an unchecked host holds for the next commit")
	}
}

func TestAcceptingOneSecretDoesNotAcceptAnother(t *testing.T) {
	fingerprint := func(commit, password string) string {
		job := jobWith(t, "gate: {protected_resources: [password]}")
		job.Change.Head = commit
		return run(t, job, saved(fleet{"a": "password: first"},
			fleet{"a": "password: " + password})).Verdict.Fingerprint
	}
	if fingerprint("1", "second") == fingerprint("2", "third") {
		t.Error("a protected secret can be swapped after it was accepted")
	}
}
