package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"fleetdiff/diffing"
	"fleetdiff/internal/git"
)

func (e *Engine) Candidates(ctx context.Context) ([]diffing.Candidate, error) {
	var candidates []diffing.Candidate
	for _, name := range slices.Sorted(maps.Keys(e.roots)) {
		r := e.roots[name]
		touched, reason, err := e.touches(r)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		candidate := diffing.Candidate{Name: name, Kind: path.Dir(r.dir), InBase: r.inBase, InHead: r.inHead, Touched: touched, Reason: reason}
		for _, m := range e.code[diffing.Head].reach(r.dir) {
			candidate.Cost += float64(len(m.declared))
		}
		candidates = append(candidates, candidate)
	}
	return candidates, nil
}

func (e *Engine) touches(r *root) (touched bool, reason string, err error) {
	const untouched = "the change edits no file that it reads"
	switch {
	case !r.inBase:
		return true, "the change adds it", nil
	case !r.inHead:
		return true, "the change removes it", nil
	case errors.Is(r.obstacle, errStrayFile):
		return true, "the change edits it", nil
	case r.obstacle != nil:
		for _, change := range e.changes {
			if name := change.Path; isConfigFile(name) || slices.Contains([]string{".hcl", ".tfvars"}, path.Ext(name)) || path.Dir(name) == r.dir {
				return true, fmt.Sprintf("it may read `%s`", name), nil
			}
		}
		return false, "the change edits no Terraform code", nil
	}
	edited, doubt, err := e.editedInputs(r)
	switch {
	case len(edited) == 1:
		return true, fmt.Sprintf("it reads `%s`", edited[0]), err
	case len(edited) > 1:
		return true, fmt.Sprintf("it reads `%s` and other changed files", edited[0]), err
	case doubt != "" && slices.ContainsFunc(e.changes, func(change git.Change) bool { return path.Ext(change.Path) != ".md" }):
		return true, doubt, err
	}
	return false, untouched, err
}

// editedInputs returns the changed files that a root reads on either side, and why it may read others.
func (e *Engine) editedInputs(r *root) (edited []string, doubt string, err error) {
	var sides [2]*inputs
	for side, code := range e.code {
		if sides[side], err = code.inputsOf(r); err != nil {
			return nil, "", err
		}
	}
	for _, change := range e.changes {
		if sides[0].covers(change) || sides[1].covers(change) {
			edited = append(edited, change.Path)
		}
	}
	return edited, cmp.Or(sides[1].doubt, sides[0].doubt), nil
}
