package plan

import (
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// record makes the edits for all that a plan does to an item, and returns attribution unless all of that is ignored.
func (p *comparison) record(item *engine.Item, attribution report.Attribution) report.Attribution {
	attributes := p.attributes(item)
	plain := item.Planned.MovedFrom == "" && !item.Planned.Imported
	if plain && item.Planned.Action == report.Update && len(attributes) == 0 && p.ignored &&
		!value.Equal(item.Planned.Prior, item.Value) {
		return ""
	}
	p.recordMove(item, attribution)
	p.recordImport(item, attribution)
	p.recordAction(item, attribution, attributes)
	return attribution
}

// recordDrift leaves out what is only a provider spelling "unset" another way.
func (p *comparison) recordDrift(item *engine.Item) {
	attributes := slices.DeleteFunc(p.attributes(item), func(a attribute) bool {
		return alikeButForBlanks(a.Before, a.After)
	})
	if (len(attributes) > 0 || item.Planned.Action != report.Update) && !p.Ignores(item.Address, "") {
		p.recordAction(item, report.Drift, attributes)
	}
}

// recordAddressing records the moves and imports of an item that both plans act on.
func (p *comparison) recordAddressing(base, head *engine.Item) {
	if base.Planned.MovedFrom == head.Planned.MovedFrom {
		p.recordMove(head, report.Pending)
	} else {
		p.recordMove(base, report.Resolved)
		p.recordMove(head, report.Altered)
	}
	oldID, newID := base.Planned.ImportID, head.Planned.ImportID
	if base.Planned.Imported == head.Planned.Imported && (oldID == newID || oldID == "" || newID == "") {
		p.recordImport(head, report.Pending)
	} else {
		p.recordImport(base, report.Resolved)
		p.recordImport(head, report.Altered)
	}
}

func (p *comparison) recordMove(item *engine.Item, attribution report.Attribution) {
	if from := item.Planned.MovedFrom; from != "" {
		move := compare.Delta{Before: value.NewString(from), After: value.NewString(item.Address),
			Form: compare.Addresses}
		edit := compare.Difference{Action: report.Move, Attribution: attribution, Deltas: []compare.Delta{move}}
		p.add(item, edit, nil)
	}
}

func (p *comparison) recordImport(item *engine.Item, attribution report.Attribution) {
	if item.Planned.Imported {
		p.add(item, compare.Difference{Action: report.Import, Attribution: attribution}, nil)
	}
}

// recordAction makes an edit for each attribute of an update, so that equal ones group, and one for any other action.
func (p *comparison) recordAction(item *engine.Item, attribution report.Attribution, attributes []attribute) {
	planned := item.Planned
	edit := compare.Difference{Action: actionOf(planned), Attribution: attribution,
		Hints: slices.Concat(planned.Remarks, p.hints[item])}
	edit.Destroys = destroys(planned) && attribution != report.Resolved && attribution != report.Drift
	switch {
	case planned.Action == "":
	case planned.Action == report.Update && len(attributes) > 0:
		for _, a := range attributes {
			p.recordUpdate(item, edit, a)
		}
	case planned.Action == report.Update && planned.OnlyMarks:
		edit.Cosmetic = "only a sensitive mark changes"
		p.add(item, edit, nil)
	case planned.Action == report.Update:
		edit.Deltas = []compare.Delta{{Remark: "the plan does not show what changes"}}
		p.add(item, edit, nil)
	case planned.Action == report.Replace:
		edit.Deltas = replacementDeltas(planned, attributes)
		edit.Hints = append(edit.Hints, replacementHints(planned, edit.Deltas)...)
		p.add(item, edit, forcing(planned, attributes))
	default:
		if planned.Action == report.Forget {
			edit.Hints = append(edit.Hints, "It leaves the state and keeps running, with nothing to manage it.")
		} else {
			edit.Deltas = wholeDeltas(planned.Prior, item.Value)
		}
		p.add(item, edit, nil)
	}
}

// recordAlteration records how the change alters an action that both plans have.
func (p *comparison) recordAlteration(base, head *engine.Item, differing []attribute) {
	edit := compare.Difference{Action: actionOf(head.Planned), Attribution: report.Altered}
	if edit.Action == report.Update {
		for _, a := range differing {
			p.recordUpdate(head, edit, a)
		}
		return
	}
	for _, a := range differing {
		edit.Deltas = append(edit.Deltas, markForcing(head.Planned, a))
	}
	if destroys(head.Planned) {
		edit.Hints = []string{"The replacement was already pending."}
	}
	if order := head.Planned.Order; order != base.Planned.Order {
		edit.Hints = append(edit.Hints, orderHints[order])
	}
	p.add(head, edit, differing)
}

func (p *comparison) recordUpdate(item *engine.Item, edit compare.Difference, a attribute) {
	edit.Deltas, edit.Cosmetic = []compare.Delta{a.Delta}, cosmeticReason(a.Before, a.After)
	if a.takenBack {
		edit.Hints = []string{"The value now stays as it is."}
	}
	p.add(item, edit, []attribute{a})
}

// add records an edit whose causes are those of the given attributes, or else of the whole item.
func (p *comparison) add(item *engine.Item, edit compare.Difference, attributes []attribute) {
	edit.Resources = []report.Location{
		{Target: p.Target.Name, Address: item.Address, MovedFrom: item.Planned.MovedFrom},
	}
	if item.Planned.Subject == engine.Output { // plans call all of these updates, since none touches an object
		edit.Action = compare.Delta{Before: item.Planned.Prior, After: item.Value}.Action()
	}
	edit.ShortSecrets = p.shortSecrets
	p.Add(&edit)
	explained := edit.Attribution.ByChange() || edit.Attribution == report.Pending && p.Introduced != nil
	if !explained || p.After.Origins == nil {
		return
	}
	if len(attributes) == 0 {
		attributes = []attribute{{}}
	}
	for _, a := range attributes {
		edit.Causes = report.JoinCauses(edit.Causes, p.Causes(item.Address, a.Keys))
	}
}
