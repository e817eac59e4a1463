package inputs

import (
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
)

// Incomplete returns the targets whose source is too broken to tell their inputs, if a
// run with these settings has looked at all of this tree's. Without that, no bounds can be trusted.
func (r *Records) Incomplete(settings string) (targets []string, known bool) {
	known = r.store.Store != nil && r.store.GetJSON(r.incompleteKey(settings), &targets)
	return targets, known
}

// KeepIncomplete records what Incomplete returns.
func (r *Records) KeepIncomplete(settings string, targets []string) {
	if r.store.Store != nil {
		r.store.PutJSON(r.incompleteKey(settings), targets)
	}
}

func (r *Records) incompleteKey(settings string) string {
	files := r.tree.Under(".")
	parts := append(make([]string, 0, 3+2*len(files)), format, r.engine, settings)
	for _, file := range files {
		parts = append(parts, file.Path, engine.FilePart(file).ID)
	}
	return "incomplete/" + digest.Of(parts...)
}
