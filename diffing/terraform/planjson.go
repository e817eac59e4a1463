package terraform

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// A jsonPlan reads the output of show -json in one pass. Most of that document
// repeats values that the changes hold already, and is searched only for secrets.
type jsonPlan struct {
	*value.JSONDecoder
	data []byte
	// parts decodes the pieces that turn out to be needed.
	parts    *value.JSONDecoder
	masks    map[string]*value.Value
	snapshot engine.Snapshot

	format, timestamp  string
	isPlan, errored    bool
	secrets            map[string]bool
	variables          *value.Value
	sensitiveVariables []string
	sensitiveOutputs   map[string]bool
}

// readJSONPlan reads the document at the start of data, and returns how long it is.
func readJSONPlan(data []byte) (*engine.Snapshot, int, error) {
	p := &jsonPlan{JSONDecoder: value.NewJSONDecoder(data), data: data, parts: value.NewJSONDecoder(nil),
		masks: map[string]*value.Value{}, secrets: map[string]bool{}, sensitiveOutputs: map[string]bool{}}
	err := p.Members(p.readSection)
	major, _, _ := strings.Cut(p.format, ".")
	switch {
	case p.format != "" && major != "0" && major != "1":
		return nil, 0, fmt.Errorf("the plan has format version %s, and this fleetdiff reads only 0.x and 1.x", p.format)
	case err != nil:
		return nil, 0, damaged(data, p.InputOffset(), err)
	case !p.isPlan:
		return nil, 0, errors.New("this JSON is not a plan; make one with `plan -out=FILE` and then `show -json FILE`")
	}
	p.finish()
	return &p.snapshot, int(p.InputOffset()), nil
}

// damaged words an error without the library's quotation from the plan.
func damaged(data []byte, offset int64, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, errors.New("it is cut short or is not valid JSON")
	}
	return fmt.Errorf("the plan is damaged at line %d, byte %d: %w", 1+bytes.Count(data[:min(int(offset), len(data))], []byte("\n")), offset, err)
}

func (p *jsonPlan) readSection(key string) (err error) {
	switch key {
	case "format_version":
		p.format, err = p.ReadText()
	case "timestamp":
		p.timestamp, err = p.ReadText()
	case "errored":
		var text string
		text, err = p.ReadText()
		p.errored = text == "true"
		p.isPlan = p.isPlan || p.errored
	case "complete":
		var text string
		if text, err = p.ReadText(); text == "false" {
			p.snapshot.Notes = append(p.snapshot.Notes, notePartial)
		}
	case "variables":
		p.variables, err = p.ReadTree()
	case "planned_values":
		p.isPlan = true
		return p.readState(false)
	case "prior_state":
		return p.only("values", func() error { return p.readState(true) })
	case "configuration":
		return p.only("root_module", p.readConfiguration)
	case "resource_changes":
		p.isPlan = true
		return p.Elements(func() error { return p.readResource(engine.Object) })
	case "resource_drift":
		return p.Elements(func() error { return p.readResource(engine.DriftedObject) })
	case "output_changes":
		return p.Members(p.readOutput)
	case "action_invocations":
		return p.Elements(p.readInvocation)
	default:
		return p.Skip()
	}
	return err
}

func (p *jsonPlan) only(wanted string, visit func() error) error {
	return p.Members(func(key string) error {
		if key == wanted {
			return visit()
		}
		return p.Skip()
	})
}

// raw returns the next value as a piece of the input, which outlives the decoder's next read.
func (p *jsonPlan) raw() (jsontext.Value, error) {
	read, err := p.ReadValue()
	end := int(p.InputOffset())
	return p.data[end-len(read) : end : end], err
}

// tree decodes a piece that was read raw; a missing piece is nil.
func (p *jsonPlan) tree(raw jsontext.Value) (*value.Value, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	p.parts.Reset(raw)
	return p.parts.ReadTree()
}

// mask decodes a tree of marks, of which a plan has few distinct ones. One that marks nothing is nil.
func (p *jsonPlan) mask(raw jsontext.Value) (marks *value.Value, err error) {
	if !bytes.Contains(raw, []byte("true")) {
		return nil, nil
	}
	if marks = p.masks[string(raw)]; marks == nil {
		marks, err = p.tree(raw)
		p.masks[string(raw)] = marks
	}
	return marks, err
}

func (p *jsonPlan) finish() {
	for _, name := range p.sensitiveVariables {
		p.remember(p.variables.Get(name, "value"))
	}
	usesTime := p.timestamp != "" && bytes.Count(p.data[:p.InputOffset()], []byte(p.timestamp)) > 1
	for i := range p.snapshot.Items {
		item := &p.snapshot.Items[i]
		if name, isOutput := strings.CutPrefix(item.Address, outputPrefix); isOutput && p.sensitiveOutputs[name] {
			item.Planned.Prior, item.Value = p.conceal(item.Planned.Prior), p.conceal(item.Value)
		}
		if usesTime {
			item.Value = value.Rewrite(item.Value, p.withoutPlanTime)
		}
	}
	given := map[string]*value.Value{}
	for name, variable := range p.variables.Entries() {
		given[name] = cmp.Or(variable.Get("value"), value.Nil)
	}
	p.snapshot.Items = append(p.snapshot.Items, engine.Item{Address: "var", Value: value.NewMap(given), Planned: &engine.Planned{Subject: engine.Variables}})
	p.snapshot.Secrets = slices.Sorted(maps.Keys(p.secrets))
	if p.errored {
		p.snapshot.Notes = nil
		p.snapshot.Problems = []engine.Problem{{Message: problemErrored}}
	}
	distinguish(p.snapshot.Items)
}

// planTime stands for plantimestamp(), which differs between any two plans.
const planTime = "‹time of the plan›"

func (p *jsonPlan) withoutPlanTime(v *value.Value) *value.Value {
	if v.Kind == value.String && strings.Contains(v.Text, p.timestamp) {
		return value.NewString(strings.ReplaceAll(v.Text, p.timestamp, planTime))
	}
	return v
}
