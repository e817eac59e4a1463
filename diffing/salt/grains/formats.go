package grains

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"fleetdiff/diffing/dump"
)

var errMessage = errors.New("it holds a program's message in place of grains; did the command that saved it fail?")

// An answer to grains.items, with the id that it lies under, if any.
type answer struct {
	id   string
	text dump.JSON
	// printed is set if the file is as Salt prints it, and so not written by hand.
	printed bool
}

// grainsOfOne recognises the file of one minion: its grains bare, or as salt, salt-call or salt-api prints them.
func grainsOfOne(name string, file *dump.Document) (answer, error) {
	members, wrapped := file.APIAnswers()
	if !wrapped {
		members = file.Members
	}
	isAnswer := func(m dump.Member) bool {
		grains, _ := dump.Answer(m.Value)
		return m.Key == "local" || dump.IsFailure(m.Value) || grains.Members().Get("id").Text() == m.Key ||
			dump.SameHost(m.Key, name) && m.Value.Kind() != '[' &&
				(m.Value.Kind() != '"' || dump.LooksLikeHost(m.Key)) ||
			strings.Contains(m.Key, ".") && (grains != nil || m.Value.Kind() == 'f')
	}
	switch {
	case members.IsMessage():
		return answer{}, errMessage
	case !wrapped && !file.Several && !members.All(isAnswer):
		return answer{text: file.JSON}, nil
	case len(members) != 1:
		return answer{}, fmt.Errorf("it holds the answers of %d minions; put several in one grains.json",
			len(members))
	}
	return answer{members[0].Key, members[0].Value, file.IsJSON}, nil
}

// grainsOfAll recognises the file of a whole fleet.
func grainsOfAll(file *dump.Document) ([]answer, error) {
	members, wrapped := file.APIAnswers()
	if !wrapped {
		members = file.Members
	}
	switch {
	case members.IsMessage():
		return nil, errMessage
	case file.Kind() != '{' || members.Get("id").Kind() == '"':
		return nil, errors.New("it must map each minion's id to its grains")
	case len(members) > dump.MaxHosts:
		return nil, fmt.Errorf("it holds more than the limit of %d minions", dump.MaxHosts)
	}
	// People also list minions by hand, as {"web1": {}}. Salt's own answers have this grain.
	printed := members.Any(func(m dump.Member) bool {
		grains, _ := dump.Answer(m.Value)
		return grains.Members().Get("saltversion") != nil
	})
	all := make([]answer, len(members))
	for i, member := range members {
		all[i] = answer{member.Key, member.Value, printed}
		if member.Key == "local" {
			all[i].id = cmp.Or(member.Value.Members().Get("id").Text(), member.Key)
		}
	}
	return all, nil
}

// open returns the map of grains, or why the minion gave none.
func (s answer) open() (dump.JSON, error) {
	grains, cause := dump.Answer(s.text)
	switch {
	case grains == nil && s.id == "":
		return nil, errors.New("they are not a map")
	case grains == nil:
		return nil, fmt.Errorf("the minion gave none when they were saved: %s", cause)
	case grains.IsEmpty() && s.printed:
		return nil, errors.New("they are empty, as Salt prints them for a minion that did not answer in time")
	}
	return grains, nil
}
