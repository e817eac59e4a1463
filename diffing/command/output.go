package command

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
)

// A listing is the targets of one tree, or why there is no telling.
type listing struct {
	// targets holds each one's data if the settings have no show, and is never nil for a name.
	targets map[string]dump.JSON
	problem *engine.Problem
}

var noData = dump.JSON("null")

// parse returns an error only if ctx ends.
func parse(ctx context.Context, program string, output []byte) (*dump.Document, *engine.Problem, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, &engine.Problem{Message: fmt.Sprintf("`%s` printed nothing", program)}, nil
	}
	document, err := dump.Read(ctx, output)
	if err != nil {
		message := fmt.Sprintf("what `%s` printed is not JSON or YAML: %v", program, err)
		return nil, &engine.Problem{Message: message}, context.Cause(ctx)
	}
	return document, nil, nil
}

func readListing(ctx context.Context, settings config.Command, output []byte) (*listing, error) {
	document, problem, err := parse(ctx, settings.List[0], output)
	if err != nil {
		return nil, err
	}
	structured := isStructured(output) || document != nil && isStructured(document.JSON)
	var listed *listing
	switch {
	case !structured && len(settings.Show) > 0 && len(settings.ListAt) == 0:
		listed = namesByLine(output)
	case problem != nil:
		listed = &listing{problem: problem}
	default:
		listed = targetsIn(settings, document)
	}
	if len(listed.targets) > dump.MaxHosts {
		return nil, fmt.Errorf("`%s` lists more than the limit of %d targets", settings.List[0], dump.MaxHosts)
	}
	return listed, nil
}

func isStructured(text dump.JSON) bool { return text.Kind() == '{' || text.Kind() == '[' }

func namesByLine(output []byte) *listing {
	targets := map[string]dump.JSON{}
	for line := range bytes.Lines(output) {
		if name := bytes.TrimSpace(line); len(name) > 0 && len(targets) <= dump.MaxHosts {
			targets[string(name)] = noData
		}
	}
	return &listing{targets: targets}
}

func targetsIn(settings config.Command, document *dump.Document) *listing {
	program, namesSuffice := settings.List[0], len(settings.Show) > 0
	data, members := document.JSON, document.Members
	for _, key := range settings.ListAt {
		data = members.Get(key)
		members = data.Members()
	}
	targets := map[string]dump.JSON{}
	for _, member := range members {
		targets[member.Key] = member.Value
	}
	usable := len(members) > 0 || data.IsEmpty() || data.Kind() == '[' && namesSuffice
	for _, element := range data.Elements(dump.MaxHosts + 1) {
		name, _ := element.Value() // what cannot be built has no text, and is no name
		targets[name.Str()], usable = noData, usable && name.Str() != ""
	}
	if usable {
		return &listing{targets: targets}
	}
	wanted, where := "a map from each target to its data", ""
	if namesSuffice {
		wanted = "a list or map of names"
	}
	if len(settings.ListAt) > 0 {
		where = fmt.Sprintf(" at `%s`", strings.Join(settings.ListAt, ":"))
	}
	return &listing{problem: &engine.Problem{Message: fmt.Sprintf("`%s` did not print %s%s", program, wanted, where)}}
}
