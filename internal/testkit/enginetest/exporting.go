package enginetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// Exporting is an engine whose hosts read from each other. Each line of a host's file is one of:
//
//	export TAG NAME   offers TAG[NAME] to those that collect TAG
//	collect TAG       takes what others export; the same name twice is an error
//	relay TAG NEXT    collects TAG, and exports each name under NEXT
//	unless TAG NAME   exports TAG[NAME] if no other host exports TAG
//	have TAG NAME     has TAG[NAME], which only a query sees
//	query TAG         has one item that lists what others have
//	fail              does not render
//	crash             makes the tool fail
//
// evaluated, if set, is called whenever the tool would run.
func Exporting(evaluated func(tree *git.Tree, host string)) Scripted {
	return Scripted{
		Info: engine.Info{Name: "exporting", Noun: "host", Unit: "resource", Cached: true,
			Topics: []string{"export"}},
		Answer: answer,
		Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
			host := &Host{}
			if request.Saved != nil {
				err := json.Unmarshal(request.Saved, host)
				return host.snapshot(request.Target), err
			}
			if evaluated != nil {
				evaluated(tree, request.Target)
			}
			text, _ := tree.ReadFile("hosts/" + request.Target)
			err := host.Run(string(text), func(topic, tag string) (lines []string) {
				found, _ := request.Ask(context.Background(), strings.Join([]string{topic, tag, request.Target}, " "))
				return strings.FieldsFunc(string(found.Data), func(r rune) bool { return r == '\n' })
			})
			return host.snapshot(request.Target), err
		},
	}
}

// A Host is what one of Exporting's files comes to.
type Host struct {
	Items []Item
	// Offers holds lines of "TAG NAME" by topic.
	Offers  map[string][]string
	Problem string
}

// An Item is one resource of a Host.
type Item struct{ Address, Value, Exporter string }

// Run carries a file out. ask returns lines of "HOST NAME" for what others offer under a topic and tag.
func (h *Host) Run(text string, ask func(topic, tag string) []string) error {
	h.Offers = map[string][]string{}
	for line := range strings.SplitSeq(text, "\n") {
		words := append(strings.Fields(line), "", "", "")
		verb, tag, name := words[0], words[1], words[2]
		switch verb {
		case "export":
			h.export(tag, name)
		case "collect", "relay":
			for _, found := range ask("export", tag) {
				exporter, collected, _ := strings.Cut(found, " ")
				if h.add(Item{Address: tag + "[" + collected + "]", Exporter: exporter}); verb == "relay" {
					h.export(name, collected)
				}
			}
		case "unless":
			if len(ask("export", tag)) == 0 {
				h.export(tag, name)
			}
		case "have":
			h.add(Item{Address: tag + "[" + name + "]"})
			h.Offers["have/"+tag] = append(h.Offers["have/"+tag], tag+" "+name)
		case "query":
			h.add(Item{Address: "List[" + tag + "]", Value: strings.Join(ask("have/"+tag, tag), ",")})
		case "fail":
			h.Problem = "it is told to fail"
		case "crash":
			return errors.New("the tool crashed")
		}
	}
	return nil
}

func (h *Host) export(tag, name string) {
	h.add(Item{Address: engine.ExportMark + tag + "[" + name + "]"})
	h.Offers["export"] = append(h.Offers["export"], tag+" "+name)
}

func (h *Host) add(item Item) {
	byAddress := func(a, b Item) int { return strings.Compare(a.Address, b.Address) }
	at, found := slices.BinarySearchFunc(h.Items, item, byAddress)
	if found {
		h.Problem = fmt.Sprintf("`%s` is declared twice", item.Address)
	} else {
		h.Items = slices.Insert(h.Items, at, item)
	}
}

func (h *Host) snapshot(name string) *engine.Snapshot {
	snapshot := &engine.Snapshot{
		Inputs:  []engine.Input{{Kind: engine.File, Path: "hosts/" + name}},
		Exports: func(topic string) []byte { return []byte(strings.Join(h.Offers[topic], "\n")) },
		Origins: func(_ string, _ []string, edited []engine.Part) []engine.Origin { return engine.ReadOrigins(edited) },
	}
	snapshot.Saved, _ = json.Marshal(h, json.Deterministic(true))
	if h.Problem != "" {
		snapshot.Problems = []engine.Problem{{Message: h.Problem}}
	}
	for _, item := range h.Items {
		snapshot.Items = append(snapshot.Items, engine.Item{Address: item.Address, Exporter: item.Exporter,
			Value: value.NewMap(map[string]*value.Value{"value": value.NewString(item.Value)})})
	}
	return snapshot
}

// answer takes a question of "TOPIC TAG HOST", and leaves out the host that asks.
func answer(question string, fleet engine.Fleet) (engine.Answer, error) {
	words := strings.Fields(question)
	found := engine.Answer{From: map[string]string{}}
	for _, export := range fleet.Topic(words[0]).Exports {
		for line := range strings.SplitSeq(string(export.Data), "\n") {
			if name, tagged := strings.CutPrefix(line, words[1]+" "); tagged && export.Target != words[2] {
				found.Data = fmt.Appendf(found.Data, "%s %s\n", export.Target, name)
				found.From[export.Target] += name + "\n"
			}
		}
	}
	return found, nil
}
