package saved

import (
	"errors"
	"fmt"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// saltMask is what Salt 3008 prints in place of a string, unless told otherwise.
const saltMask = "**********"

const (
	noteEmpty  = "A saved pillar is empty. Salt prints the same for a minion that did not answer in time."
	noteMasked = "Some values are `" + saltMask + "`. If they were masked when the file was saved, " +
		"a change cannot be seen."
)

// minionSnapshot reads a minion's answer, given the one on the other side, if any.
func minionSnapshot(answer, other dump.JSON, isAfter bool) (*engine.Snapshot, error) {
	pillar, cause := dump.Answer(answer)
	if pillar == nil {
		return nil, fmt.Errorf("the minion gave no pillar when the file was saved: %s", cause)
	}
	otherPillar, _ := dump.Answer(other)
	if isAfter && pillar.IsEmpty() && otherPillar != nil && !otherPillar.IsEmpty() {
		return nil, errors.New("the minion's pillar is now empty, which is also what Salt prints " +
			"for one that did not answer in time; save it again")
	}
	snapshot, err := pillarSnapshot(pillar)
	if err == nil && (pillar.IsEmpty() || otherPillar.IsEmpty()) {
		snapshot.Notes = append(snapshot.Notes, noteEmpty)
	}
	return snapshot, err
}

func pillarSnapshot(text dump.JSON) (*engine.Snapshot, error) {
	pillar, err := text.Value()
	if err != nil {
		return nil, err
	}
	snapshot := &engine.Snapshot{Items: []engine.Item{dump.Pillar(pillar)}, Problems: pillarErrors(pillar)}
	masked := anyPart(pillar, func(v *value.Value) bool { return v.Text == saltMask })
	switch {
	case anyPart(pillar, isPartOfCatalog):
		return nil, errors.New("it holds parts of a Puppet catalog, but is none; save each catalog as Puppet prints it")
	case len(snapshot.Problems) > 0:
	case anyPart(pillar, isFailedAnswer):
		return nil, errors.New("it holds a minion's error within a wrapping that is not known; " +
			"save it with `salt --out=json`")
	case masked && !anyPart(pillar, isClearString):
		return nil, errors.New("every string was masked by Salt; save the pillar again with `pillar.items unmask=True`")
	case masked:
		snapshot.Notes = []string{noteMasked}
	}
	return snapshot, nil
}

func isClearString(v *value.Value) bool {
	return v.Kind == value.String && v.Text != "" && v.Text != saltMask
}

// isFailedAnswer finds what Salt puts only at the top of an answer, which a runner or a script may have wrapped.
func isFailedAnswer(v *value.Value) bool {
	return len(v.Get("_errors").Elements()) > 0 || strings.HasPrefix(v.Text, "Minion did not return.")
}

// isPartOfCatalog finds the marks of secrets and the resources that a reader of keys would not honour.
func isPartOfCatalog(v *value.Value) bool {
	isResource := v.Get("title") != nil && v.Get("type") != nil &&
		(v.Get("sensitive_parameters") != nil || v.Get("exported") != nil ||
			v.Get("parameters") != nil && isCapitalised(v))
	return isResource || v.Get("__ptype").Str() == "Sensitive"
}

func isCapitalised(resource *value.Value) bool {
	name := resource.Get("type").Str()
	return name != "" && name[0] >= 'A' && name[0] <= 'Z'
}

func pillarErrors(pillar *value.Value) []engine.Problem {
	messages := pillar.Get("_errors").Elements()
	if lone := pillar.Get("_errors"); lone.Is(value.String) {
		messages = []*value.Value{lone}
	}
	var problems []engine.Problem
	for _, message := range messages[:min(len(messages), maxPillarErrors)] {
		// Further lines quote the pillar's source.
		first, _, _ := strings.Cut(message.Str(), "\n")
		problems = append(problems, engine.Problem{Message: first})
	}
	return problems
}

const maxPillarErrors = 50
