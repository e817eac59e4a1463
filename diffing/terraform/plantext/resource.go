package plantext

import (
	"regexp"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planitem"
)

// addressPattern allows anything inside an instance key's quotes.
const addressPattern = `(?:[^\s"]|"(?:[^"\\]|\\.)*")+`

var (
	heading = regexp.MustCompile(`^# (` + addressPattern + `)(?: \(deposed object (\w+)\))? ` +
		`((?:will be|will no longer be|must be|is tainted,|has moved to|has changed|has been|was deferred) ?.*)$`)
	opening = regexp.MustCompile(`^(?:([-+~.]|<=|[-+.]/[-+.]) +)?(resource|data|action) "([^"]*)" "([^"]*)" \{(\})?`)
)

// sentences maps how a heading starts to the action and reason that plan JSON would have. The first match counts.
var sentences = []struct{ start, actions, reason string }{
	{"will be created", "create", ""},
	{"will be updated", "update", ""},
	{"will be destroyed", "delete", ""},
	{"must be replaced", "delete,create", ""},
	{"is tainted", "delete,create", "replace_because_tainted"},
	{"will be replaced, as requested", "delete,create", "replace_by_request"},
	{"will be replaced due to changes in replace_triggered_by", "delete,create", "replace_by_triggers"},
	{"will be replaced", "delete,create", ""},
	{"will be removed from the", "forget", ""},
	{"will no longer be managed", "forget", ""},
	{"will be read", "read", ""},
	{"will be imported", "no-op", ""},
	{"will be invoked", "no-op", ""},
	{"has moved to", "no-op", ""},
	{"has changed", "update", ""},
	{"has been changed", "update", ""},
	{"has been deleted", "delete", ""},
}

// symbolActions serves a resource whose heading is missing or unknown.
var symbolActions = map[string]string{"+": "create", "~": "update", "-": "delete", ".": "forget", "<=": "read",
	"-/+": "delete,create", "+/-": "create,delete", "./+": "forget,create", "+/.": "create,forget"}

// because maps the remarks below a heading to plan JSON's reasons.
var because = []struct{ text, reason string }{
	{"is out of range for count", "delete_because_count_index"},
	{"is not in for_each map", "delete_because_each_key"},
	{"(because resource ", "delete_because_wrong_repetition"},
	{", which is not in configuration", "delete_because_no_move_target"},
	{"(because module.", "delete_because_no_module"},
	{"is not in configuration", "delete_because_no_resource_config"},
}

func (p *textPlan) peek() string {
	if p.next < len(p.lines) {
		return strings.TrimSpace(p.lines[p.next])
	}
	return ""
}

func matchHeading(line string) []string {
	if !strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "# (") {
		return nil
	}
	return heading.FindStringSubmatch(line)
}

func matchOpening(line string) []string {
	if !strings.Contains(line, `" "`) {
		return nil
	}
	return opening.FindStringSubmatch(line)
}

// readResource reads one resource as 0.12 and later print it, if one starts at the next line.
func (p *textPlan) readResource() bool {
	item := engine.Item{Planned: &engine.Planned{}}
	var actions, reason, sentence string
	if found := matchHeading(p.peek()); found != nil {
		sentence = found[3]
		item.Address = planitem.DeposedAddress(found[1], found[2])
		actions, reason = p.readHeading(&item, sentence)
	}
	opened := matchOpening(p.peek())
	switch {
	case opened != nil && (item.Address != "" || opened[1] != ""):
		p.next++
		if item.Address == "" {
			item.Address, p.cut = opened[3]+"."+opened[4], true
		}
		if bySymbol := symbolActions[opened[1]]; actions == "" || strings.Contains(opened[1], "/") && bySymbol != "" {
			actions = bySymbol
		}
		item.Planned.Type = opened[3]
		if opened[5] == "" {
			p.readAttributes(&item, actions)
		}
	case actions == "" || !strings.Contains(item.Address, "."):
		return item.Address != "" // a comment that only looks like a heading
	default:
		p.cut = true
	}
	if actions == "" {
		actions = sentence
	}
	planitem.SetAction(item.Planned, actions, reason)
	switch {
	case actions == "read":
		item.Planned.Subject = engine.DeferredRead
	case opened != nil && opened[2] == "action":
		item = planitem.NewInvocation(item.Address, item.Value)
	case opened != nil && opened[2] == "data":
		return true
	}
	if sentence == "was deferred" {
		item.Planned.Remarks = append(item.Planned.Remarks, planitem.RemarkDeferred)
		p.partial = true
	}
	p.Items = append(p.Items, planitem.Tidy(item))
	p.readTriggered(item.Address)
	return true
}

func (p *textPlan) readHeading(item *engine.Item, sentence string) (actions, reason string) {
	planned := item.Planned
	for _, known := range sentences {
		if strings.HasPrefix(sentence, known.start) {
			actions, reason = known.actions, known.reason
			break
		}
	}
	if to, moved := strings.CutPrefix(sentence, "has moved to "); moved {
		planned.MovedFrom, item.Address = item.Address, to
	} else if strings.HasPrefix(sentence, "has ") {
		planned.Subject = engine.DriftedObject
	}
	planned.Imported = sentence == "will be imported"
	for p.next++; p.next < len(p.lines); p.next++ {
		line := p.peek()
		if line != "" && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "(because") ||
			matchHeading(line) != nil {
			break
		}
		if from, moved := strings.CutPrefix(line, "# (moved from "); moved {
			planned.MovedFrom = strings.TrimSuffix(from, ")")
		}
		if id, imported := strings.CutPrefix(line, `# (imported from "`); imported {
			planned.ImportID, _ = quotedText(`"` + id)
		}
		remark := strings.TrimLeft(line, "# (")
		if strings.HasPrefix(remark, "imported ") || strings.HasPrefix(remark, "will be imported") {
			planned.Imported = true
		}
		for _, known := range because {
			if reason == "" && strings.Contains(line, known.text) {
				reason = known.reason
			}
		}
	}
	return actions, reason
}

func (p *textPlan) readAttributes(item *engine.Item, actions string) {
	body := &textBody{textPlan: p, margin: indentOf(p.lines[p.next-1])}
	sides := body.readMembers(nil)
	item.Planned.Prior, item.Value, item.Planned.ReplacePaths = sides.Before, sides.After, body.forcing
	switch actions {
	case "create":
		item.Planned.Prior = nil
	case "delete", "forget":
		item.Value = nil
	}
}

// readOutputs reads the lines under "Changes to Outputs:".
func (p *textPlan) readOutputs() {
	for p.next < len(p.lines) {
		if p.peek() == "" {
			p.next++
			continue
		}
		symbol, rest := cutSymbol(p.peek())
		name, text, isAttribute := cutName(rest)
		if symbol == 0 || !isAttribute {
			return
		}
		p.next++
		sides := (&textBody{textPlan: p}).readValue(symbol, text, []string{name})
		p.Items = append(p.Items, planitem.Tidy(engine.Item{Address: planitem.OutputPrefix + name, Value: sides.After,
			Planned: &engine.Planned{Subject: engine.Output, Action: report.Update, Prior: sides.Before}}))
	}
}
