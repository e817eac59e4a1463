package command

import (
	"bytes"
	"fmt"
	"maps"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/value"
)

// A listing is the targets of one tree, or why there is no telling.
type listing struct {
	// targets holds each one's data if the settings have no show, and is never nil for a name.
	targets map[string]*value.Value
	problem *engine.Problem
}

func parse(program string, output []byte) (*value.Value, *engine.Problem) {
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, &engine.Problem{Message: fmt.Sprintf("`%s` printed nothing", program)}
	}
	data, err := dump.Parse(output)
	if err != nil {
		return nil, &engine.Problem{Message: fmt.Sprintf("what `%s` printed is not JSON or YAML: %v", program, err)}
	}
	return data, nil
}

func readListing(settings config.Command, output []byte) *listing {
	program, namesSuffice := settings.List[0], len(settings.Show) > 0
	data, problem := parse(program, output)
	text := strings.TrimSpace(string(output))
	targets := map[string]*value.Value{}
	if structured := data.Is(value.Map) || data.Is(value.List) || strings.IndexAny(text, "[{") == 0; !structured && namesSuffice && len(settings.ListAt) == 0 {
		for line := range strings.Lines(text) {
			targets[strings.TrimSpace(line)] = value.Nil
		}
		delete(targets, "")
		return &listing{targets: targets}
	}
	if problem != nil {
		return &listing{problem: problem}
	}
	data = data.Get(settings.ListAt...)
	maps.Insert(targets, data.Entries())
	usable := data.Is(value.Map) || data.Is(value.List) && namesSuffice
	for _, name := range data.Elements() {
		targets[name.Text], usable = value.Nil, usable && name.Text != ""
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
