package diffing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// notifying gives each host an item for each line of "ADDRESS VALUE NOTIFIED...". The value "quiet" sends no event.
var notifying = enginetest.Scripted{
	Info: engine.Info{Name: "graph", Noun: "host", Unit: "resource"},
	Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
		name := "hosts/" + request.Target
		text, _ := tree.ReadFile(name)
		is := func(item *engine.Item, text string) bool { return item != nil && item.Value.Get("v").Text == text }
		graph := &engine.Graph{
			Notifies: map[string][]string{}, Reactions: map[string]engine.Reaction{},
			Acts:   func(_, after *engine.Item) bool { return after != nil && !is(after, "quiet") },
			Starts: func(before, after *engine.Item) bool { return is(before, "off") != is(after, "off") },
			Loses: func(_, after *engine.Item) engine.Loss {
				return map[bool]engine.Loss{true: engine.Stops}[is(after, "off")]
			},
		}
		snapshot := &engine.Snapshot{Inputs: []engine.Input{{Kind: engine.File, Path: name}}}
		lines := map[string]int{}
		for i, line := range strings.Split(string(text), "\n") {
			words := strings.Fields(line)
			snapshot.Items = append(snapshot.Items,
				engine.Item{Address: words[0],
					Value: value.NewMap(map[string]*value.Value{"v": value.NewString(words[1])})})
			graph.Notifies[words[0]], lines[words[0]] = words[2:], i+1
			graph.Reactions[words[0]] = map[byte]engine.Reaction{'S': engine.Restarts, 'E': engine.Runs,
				'C': engine.Relays}[line[0]]
		}
		snapshot.Graph = func([]engine.Item) *engine.Graph { return graph }
		snapshot.Origins = func(address string, _ []string, _ []engine.Part) []engine.Origin {
			return []engine.Origin{{File: name, Line: lines[address], Relation: engine.Sets}}
		}
		return snapshot, nil
	},
}.Find

const graph = "F1 1 C1\nF2 1 F1\nC1 1 E1 C1\nE1 1 S1\nS1 1\nS2 1"

func TestRefreshesFollowTheGraph(t *testing.T) {
	for edit, want := range map[[2]string]string{
		{"F1 1", "F1 2"}:                     "restart S1 by [F1] at 1; run E1 by [F1] at 1",
		{"F1 1", "F1 quiet"}:                 "",
		{"F2 1", "F2 2"}:                     "", // a file does nothing with an event
		{"E1 1", "E1 2"}:                     "restart S1 by [E1] at 4",
		{"F1 1 C1\n", ""}:                    "",
		{"S2 1", "S2 off"}:                   "stop S2 by [S2] at 6",
		{"E1 1 S1\nS1 1", "E1 2 S1\nS1 off"}: "stop S1 by [S1] at 5",
	} {
		job := changeJob(t, "", testenv.Files{"hosts/a": graph},
			testenv.Files{"hosts/a": strings.Replace(graph, edit[0], edit[1], 1)})
		result := run(t, job, notifying)
		var got, refreshes []string
		for _, effect := range result.Effects {
			got = append(got, fmt.Sprintf("%s %s by %s at %d", effect.Kind, effect.Address, effect.By,
				effect.Causes[0].Line))
			if effect.Kind != report.Stop {
				refreshes = slices.Insert(refreshes, 0, effect.Address)
			}
		}
		if strings.Join(got, "; ") != want || !slices.Equal(result.Targets[0].Refreshes, refreshes) {
			t.Errorf("%q gives %q and %s, want %s", edit, got, result.Targets[0].Refreshes, want)
		}
	}
}

func TestProtectedRefreshesBlock(t *testing.T) {
	changed := strings.Replace(graph, "F1 1", "F1 2", 1)
	for rule, want := range map[string]string{"S2": "",
		"S*": "The change restarts what is protected, on 2 hosts: `S1`."} {
		job := changeJob(t, "gate: {protected_refreshes: ['"+rule+"']}",
			testenv.Files{"hosts/a": graph, "hosts/b": graph}, testenv.Files{"hosts/a": changed, "hosts/b": changed})
		result := run(t, job, notifying)
		for _, verdict := range []report.Verdict{result.Verdict, gate.JudgeSaved(result, job.Settings.Gate)} {
			if got := strings.Join(verdict.Reasons, ""); got != want || verdict.Pass != (want == "") {
				t.Errorf("%s gives %+v", rule, verdict)
			}
		}
		if len(result.Effects) != 2 || len(result.Effects[0].Targets) != 2 {
			t.Errorf("the effects are %+v", result.Effects)
		}
	}
}

func TestTheCauseOfARestartBelongsToTheHostsThatItReached(t *testing.T) {
	before, after := testenv.Files{}, testenv.Files{}
	for host, text := range map[string]string{"web1": "Fweb1 1 S1", "web2": "Fweb2 1 S1", "db1": "Fweb1 1"} {
		before["hosts/"+host], after["hosts/"+host] = text+"\nS1 1", strings.Replace(text, " 1", " 2", 1)+"\nS1 1"
	}
	effects := run(t, changeJob(t, "", before, after), notifying).Effects
	if len(effects) != 1 || len(effects[0].Causes) != 2 {
		t.Fatalf("got %+v", effects)
	}
	for _, host := range []string{"web1", "web2"} {
		if got := effects[0].Blame().On(host); len(got) != 1 || got[0].File != "hosts/"+host {
			t.Errorf("the restart on %s has the causes %v", host, got)
		}
	}
}
