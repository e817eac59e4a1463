package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// A form returns one spelling for all the values that mean the same to the agent.
type form func(*value.Value) *value.Value

// everyTypesForms are those of the metaparameters.
var everyTypesForms = map[string]form{
	"before": asSet, "require": asSet, "notify": asSet, "subscribe": asSet, "tag": asSet, "alias": asSet,
}

// nativeForms are by type and parameter, as Puppet's own types munge them.
var nativeForms = map[string]map[string]form{
	"File": {
		"mode": octal, "owner": asNumber, "group": asNumber, "source": single, "ignore": single,
		"recurse": boolean, "purge": boolean, "force": boolean, "replace": boolean, "show_diff": boolean,
	},
	"Service": {
		"ensure": synonyms(map[string]string{"true": "running", "false": "stopped"}),
		"enable": boolean, "hasrestart": boolean, "hasstatus": boolean,
	},
	"Package": {"ensure": synonyms(map[string]string{"installed": "present"})},
	"Exec": {
		"refreshonly": boolean, "logoutput": boolean, "environment": single, "creates": single,
		"timeout": asNumber, "tries": asNumber,
	},
	"User":  {"uid": asNumber, "gid": asNumber, "groups": single, "managehome": boolean, "system": boolean},
	"Group": {"gid": asNumber, "system": boolean},
}

// useOneForm respells the resource's parameters, so that a change of spelling alone is no change.
func (r *resource) useOneForm() {
	var respelled map[string]*value.Value
	for name, given := range r.parameters.Entries() {
		respell := everyTypesForms[name]
		if respell == nil {
			respell = nativeForms[r.typ][name]
		}
		if respell == nil {
			continue
		}
		if usual := respell(given); usual != given {
			if respelled == nil {
				respelled = maps.Collect(r.parameters.Entries())
			}
			respelled[name] = usual
		}
	}
	if respelled != nil {
		maps.DeleteFunc(respelled, func(_ string, v *value.Value) bool { return v == nil })
		r.parameters = value.NewMap(respelled)
	}
}

// asSet flattens and sorts a list of names. An empty one is as good as none.
func asSet(v *value.Value) *value.Value {
	if !v.Is(value.List) {
		return v
	}
	var names []string
	for pending := slices.Clone(v.Items); len(pending) > 0; pending = pending[1:] {
		switch item := pending[0]; {
		case item.Is(value.List):
			pending = append(pending, item.Items...)
		case item.Is(value.String):
			names = append(names, item.Text)
		default:
			return v
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return single(value.NewStrings(slices.Compact(names)))
}

func single(v *value.Value) *value.Value {
	if v.Is(value.List) && len(v.Items) == 1 && v.Items[0].Is(value.String) {
		return v.Items[0]
	}
	return v
}

// asNumber is for numbers that may be quoted.
func asNumber(v *value.Value) *value.Value {
	if v.Is(value.String) && wholeNumber.MatchString(v.Text) {
		return value.NewNumber(v.Text)
	}
	return v
}

var (
	wholeNumber = regexp.MustCompile(`^(0|[1-9]\d{0,9})$`)
	shortMode   = regexp.MustCompile(`^[0-7]{3}$`)
)

func octal(v *value.Value) *value.Value {
	if v.Is(value.String) && shortMode.MatchString(v.Text) {
		return value.NewString("0" + v.Text)
	}
	return v
}

func boolean(v *value.Value) *value.Value {
	if v.Is(value.String) && (v.Text == "true" || v.Text == "false") {
		return value.NewBool(v.Text == "true")
	}
	return v
}

func synonyms(usual map[string]string) form {
	return func(v *value.Value) *value.Value {
		if word, found := usual[strings.Trim(string(v.AppendJSON(nil)), `"`)]; found && len(v.Items) == 0 {
			return value.NewString(word)
		}
		return v
	}
}
