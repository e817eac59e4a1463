package plan

import (
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
)

// acts reports whether applying does anything about the item, if only in the state.
func acts(item *engine.Item) bool {
	return item != nil && (item.Planned.Action != "" || item.Planned.MovedFrom != "" || item.Planned.Imported)
}

// actionOf calls a replacement that keeps the old object by what matters most in it.
func actionOf(p *engine.Planned) report.Action {
	if p.Action == report.Replace && p.Order == engine.KeepOld {
		return report.Forget
	}
	return p.Action
}

func destroys(p *engine.Planned) bool {
	return actionOf(p) == report.Delete || actionOf(p) == report.Replace
}

// endsObject reports whether the item is destroyed or no longer managed, which no ignore rule hides.
func endsObject(item *engine.Item) bool {
	return item != nil && (destroys(item.Planned) || actionOf(item.Planned) == report.Forget)
}

// actionsOf lists every count that the item adds to.
func actionsOf(p *engine.Planned) (all []report.Action) {
	if p.Action != "" {
		all = append(all, actionOf(p))
	}
	if actionOf(p) != p.Action {
		all = append(all, report.Create)
	}
	if p.MovedFrom != "" {
		all = append(all, report.Move)
	}
	if p.Imported {
		all = append(all, report.Import)
	}
	return all
}
