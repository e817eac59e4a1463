package diffing

import (
	"slices"
	"strings"

	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// record makes the edits for all that a plan does to an item, and returns standing unless all of that is ignored.
func (p *planComparison) record(item *Item, standing Attribution) Attribution {
	attributes := p.attributes(item)
	plain := item.Planned.MovedFrom == "" && !item.Planned.Imported
	if plain && item.Planned.Action == Update && len(attributes) == 0 && p.ignored && !value.Equal(item.Planned.Prior, item.Value) {
		return ""
	}
	p.recordMove(item, standing)
	p.recordImport(item, standing)
	p.recordAction(item, standing, attributes)
	return standing
}

// recordDrift leaves out what is only a provider spelling "unset" another way.
func (p *planComparison) recordDrift(item *Item) {
	attributes := slices.DeleteFunc(p.attributes(item), func(a attribute) bool { return alikeButForBlanks(a.before, a.after) })
	if (len(attributes) > 0 || item.Planned.Action != Update) && !p.ignores(item.Address, "") {
		p.recordAction(item, Drift, attributes)
	}
}

// recordAddressing records the moves and imports of an item that both plans act on.
func (p *planComparison) recordAddressing(base, head *Item) {
	if base.Planned.MovedFrom == head.Planned.MovedFrom {
		p.recordMove(head, Pending)
	} else {
		p.recordMove(base, Resolved)
		p.recordMove(head, Altered)
	}
	if base.Planned.Imported == head.Planned.Imported {
		p.recordImport(head, Pending)
	} else {
		p.recordImport(base, Resolved)
		p.recordImport(head, Altered)
	}
}

func (p *planComparison) recordMove(item *Item, standing Attribution) {
	if from := item.Planned.MovedFrom; from != "" {
		from, to := p.publishAddress(from), p.publishAddress(item.Address)
		p.add(item, Edit{Action: Move, Attribution: standing, Fields: []Field{{Diff: []string{"-" + from, "+" + to}, Summary: from + " -> " + to}}}, nil)
	}
}

func (p *planComparison) recordImport(item *Item, standing Attribution) {
	if item.Planned.Imported {
		p.add(item, Edit{Action: Import, Attribution: standing}, nil)
	}
}

// recordAction makes an edit for each attribute of an update, so that equal ones group, and one for any other action.
func (p *planComparison) recordAction(item *Item, standing Attribution, attributes []attribute) {
	planned := item.Planned
	edit := Edit{Action: planned.action(), Attribution: standing, Hints: slices.Concat(planned.Remarks, p.hints[item])}
	edit.Destroys = planned.destroys() && standing != Resolved && standing != Drift
	switch {
	case planned.Action == "":
	case planned.Action == Update && len(attributes) > 0:
		for _, a := range attributes {
			p.recordUpdate(item, edit, a)
		}
	case planned.Action == Update && planned.OnlyMarks:
		edit.Cosmetic = "only a sensitive mark changes"
		p.add(item, edit, nil)
	case planned.Action == Update:
		edit.Fields = []Field{{Diff: []string{"@the plan does not show what changes"}}}
		p.add(item, edit, nil)
	case planned.Action == Replace:
		edit.Fields = p.replacementFields(planned, attributes)
		edit.Hints = append(edit.Hints, replacementHints(planned, edit.Fields)...)
		p.add(item, edit, forcing(planned, attributes))
	default:
		if planned.Action == Forget {
			edit.Hints = append(edit.Hints, "It leaves the state and keeps running, with nothing to manage it.")
		} else {
			edit.Fields = p.wholeFields(planned.Prior, item.Value)
		}
		p.add(item, edit, nil)
	}
}

// recordAlteration records how the change alters an action that both plans have.
func (p *planComparison) recordAlteration(base, head *Item, differing []attribute) {
	edit := Edit{Action: head.Planned.action(), Attribution: Altered}
	if edit.Action == Update {
		for _, a := range differing {
			p.recordUpdate(head, edit, a)
		}
		return
	}
	for _, a := range differing {
		edit.Fields = append(edit.Fields, p.markForcing(head.Planned, a)...)
	}
	if head.Planned.destroys() {
		edit.Hints = []string{"The replacement was already pending."}
	}
	if order := head.Planned.Order; order != base.Planned.Order {
		edit.Hints = append(edit.Hints, orderHints[order])
	}
	p.add(head, edit, differing)
}

// An updateKey is equal for updates that give the same edit.
type updateKey struct {
	standing  Attribution
	scope     secrets.Scope
	takenBack bool
	content   string
}

// recordUpdate describes each distinct update once, however many resources have it.
func (p *planComparison) recordUpdate(item *Item, edit Edit, a attribute) {
	content := append(append(make([]byte, 0, 128), a.path...), 0)
	for _, side := range []*value.Value{a.before, a.after} {
		if content = append(content, 0); side != nil {
			content = appendIdentity(content, side)
		}
	}
	for _, hint := range edit.Hints {
		content = append(append(content, 0), hint...)
	}
	key := updateKey{edit.Attribution, a.scope, a.takenBack, string(content)}
	if i, known := p.updates[key]; known {
		p.join(&p.edits[i], item, []attribute{a})
		return
	}
	edit.Fields, edit.Cosmetic = p.attributeFields(a), p.cosmetic(a)
	if a.takenBack {
		edit.Hints = []string{"The value now stays as it is."}
	}
	p.updates[key] = len(p.edits)
	p.add(item, edit, []attribute{a})
}

// add records an edit whose causes are those of the given attributes, or else of the whole item.
func (p *planComparison) add(item *Item, edit Edit, attributes []attribute) {
	p.addEdit(edit)
	added := &p.edits[len(p.edits)-1]
	p.join(added, item, attributes)
	added.Address = added.Resources[0].Address
}

func (p *planComparison) join(edit *Edit, item *Item, attributes []attribute) {
	edit.Resources = append(edit.Resources, Location{p.target.Name, p.publishAddress(item.Address)})
	if !edit.Attribution.ByChange() || p.after.Origins == nil {
		return
	}
	if len(attributes) == 0 {
		attributes = []attribute{{}}
	}
	for _, a := range attributes {
		edit.Causes = unite(edit.Causes, p.causes(item.Address, a.keys))
	}
}

// publishAddress searches only instance keys for secrets, since the rest is names and numbers.
func (p *planComparison) publishAddress(address string) string {
	first, last := strings.IndexByte(address, '"'), strings.LastIndexByte(address, '"')
	if first == last {
		return address
	}
	keys := address[first+1 : last]
	if p.shortSecrets[keys] {
		keys = secrets.Hidden
	}
	return address[:first+1] + p.secrets().Text(keys) + address[last:]
}
