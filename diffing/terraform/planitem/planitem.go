// Package planitem is what JSON and text plans have in common once read.
package planitem

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// OutputPrefix starts the address of an output.
const OutputPrefix = "output."

// What is said of a plan in either form.
const (
	ProblemErrored = "The plan failed, so the changes that it lists are incomplete. " +
		"The log of the job that made it has the error."
	NotePartial = "The plan is partial: it was made with `-target`, " +
		"or puts some changes off until after an apply."
	RemarkDeferred      = "The plan puts this off until after an apply, when it may turn out otherwise."
	remarkUnknownAction = "The planned action is `%s`, which this fleetdiff does not know. " +
		"It counts as a replacement so that somebody looks."
)

var reasons = map[string]string{
	"replace_because_tainted":           "It is tainted.",
	"replace_by_request":                "The plan was made with `-replace` for it.",
	"replace_by_triggers":               "Something in its `replace_triggered_by` changes.",
	"delete_because_no_resource_config": "Its block is no longer in the code.",
	"delete_because_no_module":          "Its module is no longer called.",
	"delete_because_wrong_repetition": "Its block has gained or lost `count` or `for_each`; " +
		"a `moved` block would keep it.",
	"delete_because_count_index":    "Its index is past the `count`.",
	"delete_because_each_key":       "Its key is no longer in `for_each`.",
	"delete_because_no_move_target": "It is moved to an address that the code does not have.",
}

// DeposedAddress tells an object left over from a failed replacement from the current one.
func DeposedAddress(address, key string) string {
	if key == "" {
		return address
	}
	return address + " (deposed object " + key + ")"
}

// Tidy makes a side without an object absent, and drops what only repeats another attribute.
func Tidy(item engine.Item) engine.Item {
	planned := item.Planned
	for _, side := range []**value.Value{&planned.Prior, &item.Value} {
		switch {
		case (*side).Is(value.Null):
			*side = nil
		case planned.Type == "terraform_data":
			*side = without(*side, "output") // the built-in resource copies input there, without its marks
		}
	}
	return item
}

func without(v *value.Value, key string) *value.Value {
	if v.Get(key) == nil {
		return v
	}
	i := slices.Index(v.Keys, key)
	return value.NewSortedMap(slices.Concat(v.Keys[:i], v.Keys[i+1:]), slices.Concat(v.Items[:i], v.Items[i+1:]))
}

// NewInvocation returns the item for a provider's action.
func NewInvocation(address string, settings *value.Value) engine.Item {
	return engine.Item{Address: address, Value: settings,
		Planned: &engine.Planned{Subject: engine.Invocation, Action: report.Update,
			Remarks: []string{"Applying runs this action, and the plan does not say what that does."}}}
}

// Distinguish numbers the repeats of an address, so that none hides another.
func Distinguish(items []engine.Item) {
	type key struct {
		subject engine.Subject
		address string
	}
	seen := make(map[key]int, len(items))
	for i, item := range items {
		k := key{item.Planned.Subject, item.Address}
		if seen[k]++; seen[k] > 1 {
			items[i].Address = fmt.Sprintf("%s (%d)", item.Address, seen[k])
		}
	}
}

// SetAction reads the actions and the reason of plan JSON. Several actions are joined by commas.
func SetAction(planned *engine.Planned, actions, reason string) {
	switch actions {
	case "no-op", "read":
	case "create", "update", "delete", "forget":
		planned.Action = report.Action(actions)
	case "delete,create":
		planned.Action = report.Replace
	case "create,delete":
		planned.Action, planned.Order = report.Replace, engine.CreateFirst
	case "forget,create", "create,forget":
		planned.Action, planned.Order = report.Replace, engine.KeepOld
	default:
		planned.Action = report.Replace
		planned.Remarks = append(planned.Remarks, fmt.Sprintf(remarkUnknownAction, actions))
	}
	// A forget carries a reason for deleting too.
	if remark := reasons[reason]; remark != "" && strings.HasPrefix(reason, string(planned.Action)+"_") {
		planned.Remarks = append(planned.Remarks, remark)
	}
}

// AddressNames splits an address into its names, without the instance keys.
func AddressNames(address string) []string {
	var names strings.Builder
	inKey, quoted := false, false
	for i := 0; i < len(address) && (inKey || address[i] != ' '); i++ {
		switch c := address[i]; {
		case quoted && c == '\\':
			i++
		case inKey && c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == ']':
			inKey = c == '['
		case !inKey:
			names.WriteByte(c)
		}
	}
	return strings.Split(names.String(), ".")
}

// TriggeredAddress tells apart the runs of an action that several resources set off.
func TriggeredAddress(action, resource string) string { return action + " (for " + resource + ")" }

// FailedCheck words the failure of a check block.
func FailedCheck(address, message string) engine.Problem {
	return engine.Problem{Message: strings.TrimSuffix("`"+address+"` fails: "+message, ": ")}
}

// Variables returns the values of the root's variables, by name, if the plan has them.
func Variables(plan *engine.Snapshot) *value.Value {
	for _, item := range plan.Items {
		if item.Planned.Subject == engine.Variables {
			return item.Value
		}
	}
	return nil
}

// Shorter numbers turn up everywhere by chance.
const minSecretDigits = 8

// SecretsIn returns the strings and long numbers of a value that is secret, for their copies to be hidden by.
func SecretsIn(v *value.Value) (found []string) {
	if v == nil {
		return nil
	}
	if v.Kind == value.String && v.Text != "" || v.Kind == value.Number && len(v.Text) >= minSecretDigits {
		found = append(found, v.Text)
	}
	for _, item := range v.Items {
		found = append(found, SecretsIn(item)...)
	}
	return found
}
