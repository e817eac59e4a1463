package planjson

import (
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/internal/value"
)

// conceal marks a value, and remembers its text: a plan does not mark every copy of a secret.
func (p *jsonPlan) conceal(v *value.Value) *value.Value {
	if v == nil || v.Kind == value.Null || v.Kind == value.Unknown {
		return v
	}
	p.remember(v)
	return value.NewSensitive(v)
}

func (p *jsonPlan) remember(v *value.Value) {
	for _, text := range planitem.SecretsIn(v) {
		p.secrets[text] = true
	}
}

// readState gathers the secrets of a state. Only the prior state has resources
// that the changes do not list: the data sources.
func (p *jsonPlan) readState(resources bool) error {
	return p.Members(func(key string) error {
		switch {
		case key == "outputs":
			return p.readSensitiveOutputs()
		case key == "root_module" && resources:
			return p.readStateModule()
		}
		return p.Skip()
	})
}

func (p *jsonPlan) readSensitiveOutputs() error {
	outputs, err := p.ReadTree()
	p.noteSensitive(outputs)
	return err
}

func (p *jsonPlan) noteSensitive(outputs *value.Value) {
	for name, output := range outputs.Entries() {
		if output.Get("sensitive") == value.True {
			p.sensitiveOutputs[name] = true
			p.remember(output.Get("value"))
		}
	}
}

func (p *jsonPlan) readStateModule() error {
	if p.StackDepth() > value.MaxDepth {
		return value.ErrTooDeep
	}
	return p.Members(func(key string) error {
		switch key {
		case "child_modules":
			return p.Elements(p.readStateModule)
		case "resources":
			return p.Elements(p.readStateResource)
		}
		return p.Skip()
	})
}

func (p *jsonPlan) readStateResource() error {
	var values, marks jsontext.Value
	err := p.Members(func(key string) error {
		raw, err := p.ReadValue()
		switch key {
		case "values":
			values = raw
		case "sensitive_values":
			marks = raw
		}
		return err
	})
	if err == nil {
		_, _, err = p.values(rawChange{actions: "no-op", before: values, beforeMarks: marks})
	}
	return err
}

// readConfiguration learns which variables and outputs are sensitive. Old plans say so nowhere else.
func (p *jsonPlan) readConfiguration() error {
	return p.Members(func(key string) error {
		switch key {
		case "outputs", "resources", "module_calls":
			raw, err := p.ReadValue()
			if p.configuration[key] = raw; err != nil || key != "outputs" {
				return err
			}
			outputs, err := p.tree(raw)
			p.noteSensitive(outputs)
			return err
		case "variables":
			variables, err := p.ReadTree()
			for name, variable := range variables.Entries() {
				if variable.Get("sensitive") == value.True {
					p.sensitiveVariables = append(p.sensitiveVariables, name)
					p.remember(variable.Get("default"))
				}
			}
			return err
		}
		return p.Skip()
	})
}
