package planjson

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/internal/value"
)

// A rawChange is the change of a resource or output, with its values not yet decoded.
type rawChange struct {
	actions                                      string
	before, after                                jsontext.Value
	unknown, beforeMarks, afterMarks, forcePaths jsontext.Value
	importing                                    jsontext.Value
}

const maxActionsLength = 100

func (p *jsonPlan) readChange() (c rawChange, err error) {
	err = p.Members(func(key string) error {
		if key == "actions" {
			return p.Elements(func() error {
				if len(c.actions) > maxActionsLength {
					return errors.New("a change has more actions than any plan does")
				}
				action, err := p.ReadText()
				c.actions = strings.TrimPrefix(c.actions+","+action, ",")
				return err
			})
		}
		raw, err := p.ReadValue()
		switch key {
		case "before":
			c.before = raw
		case "after":
			c.after = raw
		case "after_unknown":
			c.unknown = raw
		case "before_sensitive":
			c.beforeMarks = raw
		case "after_sensitive":
			c.afterMarks = raw
		case "replace_paths":
			c.forcePaths = raw
		case "importing":
			c.importing = raw
		}
		return err
	})
	if err == nil && c.actions == "" {
		err = errors.New("a change has no actions")
	}
	return c, err
}

// values decodes both sides of a change with their marks applied. For a change
// that does nothing it only gathers the secrets, and returns nil.
func (p *jsonPlan) values(c rawChange) (before, after *value.Value, err error) {
	beforeMarks, beforeErr := p.mask(c.beforeMarks)
	afterMarks, afterErr := p.mask(c.afterMarks)
	unknown, unknownErr := p.mask(c.unknown)
	// Plans older than marks have only the names of attributes to tell secrets by.
	needed := c.actions != "no-op" || c.beforeMarks == nil && c.after != nil
	err = cmp.Or(beforeErr, afterErr, unknownErr)
	if err != nil || !needed && beforeMarks == nil && afterMarks == nil {
		return nil, nil, err
	}
	built := p.Built
	before, beforeErr = p.tree(c.before)
	after, afterErr = p.tree(c.after)
	after = applyMask(after, unknown, func(*value.Value) *value.Value { return value.NotKnown })
	for _, marks := range []*value.Value{beforeMarks, afterMarks} {
		before, after = applyMask(before, marks, p.conceal), applyMask(after, marks, p.conceal)
	}
	if !needed {
		before, after, p.Built = nil, nil, built
	}
	return before, after, cmp.Or(beforeErr, afterErr)
}

func (p *jsonPlan) readResource(subject engine.Subject) error {
	var address, mode, deposed, reason string
	var module, name, index jsontext.Value
	var change rawChange
	planned := &engine.Planned{Subject: subject}
	err := p.Members(func(key string) (err error) {
		switch key {
		case "address":
			address, err = p.ReadText()
		case "previous_address":
			planned.MovedFrom, err = p.ReadText()
		case "mode":
			mode, err = p.ReadText()
		case "type":
			planned.Type, err = p.ReadText()
		case "module_address":
			module, err = p.ReadValue()
		case "name":
			name, err = p.ReadValue()
		case "index":
			index, err = p.ReadValue()
		case "deposed":
			deposed, err = p.ReadText()
		case "action_reason":
			reason, err = p.ReadText()
		case "change":
			change, err = p.readChange()
		default:
			err = p.Skip()
		}
		return err
	})
	if err == nil && address == "" && name != nil { // as in the drift of Terraform 1.0.0
		address = p.joinAddress(module, planned.Type, name, index)
	}
	if err == nil && (address == "" || change.actions == "") {
		err = errors.New("a resource has no address or no change")
	}
	if err != nil {
		return err
	}
	if planned.MovedFrom == address {
		planned.MovedFrom = ""
	}
	item := engine.Item{Address: planitem.DeposedAddress(address, deposed), Planned: planned}
	if planned.Prior, item.Value, err = p.values(change); err != nil {
		return err
	}
	if mode == "data" && change.actions == "read" {
		planned.Subject = engine.DeferredRead
	} else if mode == "data" || mode == "ephemeral" {
		return nil // neither is an object that applying changes
	}
	planitem.SetAction(planned, change.actions, reason)
	if importing, _ := p.tree(change.importing); importing.Is(value.Map) { // it was checked when it was read
		planned.Imported, planned.ImportID = true, importing.Get("id").Str()
		if identity := importing.Get("identity"); identity != nil && planned.ImportID == "" {
			planned.ImportID = string(identity.AppendJSON(nil))
		}
	}
	planned.OnlyMarks = planned.Action == report.Update && !bytes.Equal(change.beforeMarks, change.afterMarks) &&
		value.Equal(planned.Prior, item.Value)
	paths, err := p.tree(change.forcePaths)
	for _, path := range paths.Elements() {
		var steps []string
		for _, step := range path.Elements() {
			steps = append(steps, step.Str())
		}
		planned.ReplacePaths = append(planned.ReplacePaths, steps)
	}
	return cmp.Or(err, p.add(item))
}

// itemCost is how many values an item counts as, beside its own.
const itemCost = 4

func (p *jsonPlan) add(item engine.Item) error {
	if p.Built += itemCost; p.Built > value.MaxValues {
		return value.ErrTooManyValues
	}
	p.snapshot.Items = append(p.snapshot.Items, planitem.Tidy(item))
	return nil
}

func (p *jsonPlan) joinAddress(module jsontext.Value, kind string, name, index jsontext.Value) string {
	text := func(raw jsontext.Value) string {
		v, _ := p.tree(raw) // it was checked when it was read
		return v.Str()
	}
	address := strings.TrimPrefix(text(module)+"."+kind+"."+text(name), ".")
	if index != nil {
		address += "[" + string(index) + "]"
	}
	return address
}

func (p *jsonPlan) readOutput(name string) error {
	change, err := p.readChange()
	if err != nil {
		return err
	}
	item := engine.Item{Address: planitem.OutputPrefix + name, Planned: &engine.Planned{Subject: engine.Output}}
	if item.Planned.Prior, item.Value, err = p.values(change); err == nil && change.actions != "no-op" {
		item.Planned.Action = report.Update
		return p.add(item)
	}
	return err
}

func (p *jsonPlan) readInvocation() error {
	invocation, err := p.ReadTree()
	if err != nil {
		return err
	}
	settings := applyMask(invocation.Get("config_values"), invocation.Get("config_unknown"),
		func(*value.Value) *value.Value { return value.NotKnown })
	address := invocation.Get("address").Str()
	if trigger := invocation.Get("lifecycle_action_trigger", "triggering_resource_address").Str(); trigger != "" {
		address = planitem.TriggeredAddress(address, trigger)
	}
	settings = applyMask(settings, invocation.Get("config_sensitive"), p.conceal)
	p.snapshot.Items = append(p.snapshot.Items, planitem.NewInvocation(address, settings))
	return nil
}

// applyMask replaces the parts of v that marks covers, and copies only what lies above them.
// An unknown member of a map is missing from v, so mark may be given nil, and may return it.
func applyMask(v, marks *value.Value, mark func(*value.Value) *value.Value) *value.Value {
	switch {
	case marks == value.True:
		return mark(v)
	case marks.Is(value.Map) && v.Is(value.Map):
		keys, items := make([]string, 0, len(v.Keys)+1), make([]*value.Value, 0, len(v.Keys)+1)
		for key, pair := range value.Zip(v, marks) {
			if item := applyMask(pair.Before, pair.After, mark); item != nil {
				keys, items = append(keys, key), append(items, item)
			}
		}
		return value.NewSortedMap(keys, items)
	case marks.Is(value.List) && v.Is(value.List):
		items := slices.Clone(v.Items)
		for i, marked := range marks.Items {
			if i < len(items) {
				items[i] = applyMask(items[i], marked, mark)
			} else if added := applyMask(nil, marked, mark); added != nil {
				items = append(items, added)
			}
		}
		return value.NewList(items...)
	case v == nil && marks.Is(value.Map) && mark(nil) != nil:
		// A map whose members are all unknown may be missing altogether.
		if members := applyMask(value.NewSortedMap(nil, nil), marks, mark); len(members.Keys) > 0 {
			return members
		}
	}
	return v
}
