package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/salt/grains"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/value"
)

const (
	// mineTopic holds each minion's offering.
	mineTopic = "mine"
	// pillarTopic, with a top key after it, holds that part of each pillar, for targets such as I@role:web.
	pillarTopic = "pillar "
	// minePrefix starts a question to the mine.
	minePrefix = "mine.get "
	// maxAsks bounds the renders of a minion whose questions depend on earlier answers.
	maxAsks = 6
)

// An offering is what a minion tells the mine.
type offering struct {
	// Offers are the results of its mine_functions, by their alias.
	Offers map[string]jsontext.Value `json:"offers,omitempty"`
	// OwnGrains are those that the tree's modules give it.
	OwnGrains map[string]jsontext.Value `json:"own_grains,omitempty"`
}

// A question is one function of a call of mine.get.
type question struct {
	Function string         `json:"function"`
	Target   jsontext.Value `json:"target"`
	Kind     string         `json:"kind"`
	// Pillar lists the top keys that matching the target may look at.
	Pillar []string `json:"pillar"`
}

func (a *answer) export(topic string, pillar *value.Value) []byte {
	if key, found := strings.CutPrefix(topic, pillarTopic); found && pillar.Get(key) != nil {
		return pillar.Get(key).AppendJSON(nil)
	}
	if topic != mineTopic || len(a.Offers) == 0 {
		return nil
	}
	data, _ := json.Marshal(a.offering, json.Deterministic(true), lenient) // it was read from JSON
	return data
}

// renderWithMine renders a minion until it has the answers to all that it asks.
func (e *evaluator) renderWithMine(ctx context.Context, r request, ask engine.Ask) ([]byte, *answer, error) {
	// What a minion asks before it has any answer is the same each time, so it need be found out only once.
	first := e.firstQuestions.Get(r.Minion, func() *atomic.Pointer[[]string] { return &atomic.Pointer[[]string]{} })
	r.Answers = map[string]jsontext.Value{}
	if questions := first.Load(); questions != nil {
		if _, err := askAll(ctx, ask, *questions, r.Answers); err != nil {
			return nil, nil, err
		}
	}
	for range maxAsks {
		line, err := e.call(ctx, r)
		if err != nil {
			return nil, nil, err
		}
		result, err := readAnswer(line)
		if err != nil {
			return nil, nil, err
		}
		questions := result.Questions
		first.CompareAndSwap(nil, &questions)
		if learnt, err := askAll(ctx, ask, questions, r.Answers); err != nil || !learnt {
			return line, result, err
		}
	}
	return nil, nil, fmt.Errorf("it still has new questions for `mine.get` after %d answers in a row", maxAsks)
}

// askAll adds the answers that are missing, and reports whether any says more than the lack of one.
func askAll(
	ctx context.Context, ask engine.Ask, questions []string, answers map[string]jsontext.Value,
) (learnt bool, _ error) {
	for _, text := range questions {
		if answers[text] != nil || ask == nil {
			continue
		}
		answer, err := ask(ctx, minePrefix+text)
		if err != nil {
			return false, err
		}
		answers[text] = jsontext.Value("null")
		if len(answer.Data) > 0 {
			answers[text], learnt = answer.Data, true
		}
	}
	return learnt, nil
}

// Answer gives what the minions that a question's target matches offer. It gives nothing if no minion has the function.
func (e *evaluator) Answer(ctx context.Context, text string, fleet engine.Fleet) (engine.Answer, error) {
	encoded, isMine := strings.CutPrefix(text, minePrefix)
	if !isMine && e.nodes != nil {
		return e.nodes.Answer(ctx, text, fleet)
	}
	var q question
	if json.Unmarshal([]byte(encoded), &q, lenient) != nil {
		return engine.Answer{}, errors.New("a question to the mine cannot be read")
	}
	offerings := maps.Clone(e.offerings(fleet.Topic(mineTopic)))
	maps.DeleteFunc(offerings, func(_ string, o offering) bool { return o.Offers[q.Function] == nil })
	if len(offerings) == 0 {
		return engine.Answer{}, nil
	}
	matched, err := e.match(ctx, q, offerings, fleet)
	if err != nil {
		return engine.Answer{}, err
	}
	offers, from := map[string]jsontext.Value{}, map[string]string{}
	for id, name := range matched {
		offers[id] = offerings[name].Offers[q.Function]
		from[name] = digest.Of(string(offers[id]))
	}
	data, err := json.Marshal(offers, json.Deterministic(true), lenient)
	return engine.Answer{Data: data, From: from}, err
}

func (e *evaluator) offerings(topic engine.Topic) map[string]offering {
	return e.offered.Get(topic.ID, func() map[string]offering {
		all := make(map[string]offering, len(topic.Exports))
		for _, export := range topic.Exports {
			var o offering
			if json.Unmarshal(export.Data, &o, lenient) == nil {
				all[export.Target] = o
			}
		}
		return all
	})
}

// A candidate is what Salt's matchers see of a minion.
type candidate struct {
	Grains map[string]jsontext.Value `json:"grains"`
	Pillar map[string]jsontext.Value `json:"pillar"`
}

// match maps the id of each offering minion that the question's target matches to its name.
func (e *evaluator) match(
	ctx context.Context, q question, offerings map[string]offering, fleet engine.Fleet,
) (map[string]string, error) {
	minions, err := e.minions()
	if err != nil {
		return nil, err
	}
	var glob string
	// Go and Python differ over brackets and backslashes.
	isGlob := q.Kind == "glob" && json.Unmarshal(q.Target, &glob) == nil && !strings.ContainsAny(glob, `[\`)
	names, candidates := map[string]string{}, map[string]candidate{}
	for name, o := range offerings {
		// A node that the change takes out of the inventory may still have an offering, and then has only its name.
		id, saved, problem := cmp.Or(minions[name], grains.None(name)).Grains()
		if matches, _ := path.Match(glob, id); problem != nil || isGlob && !matches {
			continue
		}
		names[id] = name
		if !isGlob {
			own := candidate{map[string]jsontext.Value{}, map[string]jsontext.Value{}}
			for key, grain := range saved.Entries() {
				own.Grains[key] = grain.AppendJSON(nil)
			}
			maps.Copy(own.Grains, o.OwnGrains)
			candidates[name] = own
		}
	}
	if isGlob {
		return names, nil
	}
	for _, key := range q.Pillar {
		for _, export := range fleet.Topic(pillarTopic + key).Exports {
			if own, offers := candidates[export.Target]; offers {
				own.Pillar[key] = export.Data
			}
		}
	}
	return e.matchInSalt(ctx, q, names, candidates)
}

func (e *evaluator) matchInSalt(
	ctx context.Context, q question, names map[string]string, candidates map[string]candidate,
) (map[string]string, error) {
	byID := make(map[string]candidate, len(names))
	for id, name := range names {
		byID[id] = candidates[name]
	}
	line, err := e.call(ctx, map[string]any{"target": q.Target, "kind": q.Kind, "minions": byID})
	if err != nil {
		return nil, err
	}
	var result struct{ Matched []string }
	if json.Unmarshal(line, &result, lenient) != nil || result.Matched == nil {
		return nil, fmt.Errorf("the target %s of `mine.get` cannot be matched", q.Target)
	}
	matched := map[string]string{}
	for _, id := range result.Matched {
		if name, asked := names[id]; asked {
			matched[id] = name
		}
	}
	return matched, nil
}
