package outline

import (
	"slices"

	"fleetdiff/diffing/report"
)

// maxVariants is how many variants of one thing a reader takes in.
const maxVariants = 6

// A Variant is those edits of a section that the same targets have.
type Variant struct {
	// Targets is nil where the edits differ in theirs, and each names its own.
	Targets []string
	Edits   []report.Edit
	Causes  report.Reach
}

// comesOneWay reports whether all the edits come through the same other targets, or through none.
func (v Variant) comesOneWay() bool {
	differs := func(edit report.Edit) bool { return !slices.Equal(edit.Through, v.Edits[0].Through) }
	return v.Targets != nil && !slices.ContainsFunc(v.Edits, differs)
}

// Where completes "on …" for a variant, naming up to limit folds of targets. It is empty if the title says it all.
func (s Section) Where(result *report.Report, v Variant, limit int) string {
	first := v.Edits[0]
	switch {
	case v.comesOneWay() && len(first.Through) > 0:
		return HostList(result, v.Targets, limit) + ", " + Through(result.Engine(first.Engine), first.Through)
	case len(s.Targets) < 2:
		return ""
	case v.Targets == nil:
		return HostList(result, s.Targets, limit)
	}
	return HostList(result, v.Targets, limit)
}

// variantsOf splits edits by their targets, unless that gives too many parts to read.
func variantsOf(edits []report.Edit) []Variant {
	var variants []Variant
	for _, edit := range edits {
		i := slices.IndexFunc(variants, func(v Variant) bool { return slices.Equal(v.Targets, edit.Targets) })
		if i < 0 {
			i, variants = len(variants), append(variants, Variant{Targets: edit.Targets})
		}
		if i == maxVariants {
			return []Variant{{Edits: edits, Causes: reachOf(edits)}}
		}
		variants[i].Edits = append(variants[i].Edits, edit)
	}
	for i, v := range variants {
		variants[i].Causes = reachOf(v.Edits)
	}
	return variants
}

// PassThroughVariant returns the section's PassThrough edits.
func (s Section) PassThroughVariant() Variant {
	if slices.ContainsFunc(s.PassThrough, func(e report.Edit) bool { return !slices.Equal(e.Targets, s.Targets) }) {
		return Variant{Edits: s.PassThrough}
	}
	return Variant{Targets: s.Targets, Edits: s.PassThrough}
}
