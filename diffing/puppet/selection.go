package puppet

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing"
)

// Candidates decides from the cache alone, unless the selectors or an ENC need more.
func (e *Engine) Candidates(ctx context.Context) ([]diffing.Candidate, error) {
	hosts, err := e.hosts(ctx)
	if err != nil {
		return nil, err
	}
	candidates := make([]diffing.Candidate, len(hosts.names))
	var group errgroup.Group
	group.SetLimit(e.job.Workers())
	for i, name := range hosts.names {
		group.Go(func() error {
			candidates[i] = e.candidate(ctx, hosts.byName[name])
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// Roles for some hosts and names for the others would split each kind in two.
	if slices.ContainsFunc(candidates, func(c diffing.Candidate) bool { return c.Cost == 0 && c.InBase }) {
		for i := range candidates {
			candidates[i].Kind = ""
		}
	}
	return candidates, nil
}

func (e *Engine) candidate(ctx context.Context, h *host) diffing.Candidate {
	c := diffing.Candidate{Name: h.name, InBase: h.inBase, InHead: true, Touched: true}
	needsContents := e.job.Selectors.NeedsContent()
	r, _ := e.recorded(ctx, h) // Evaluate will meet the same error, and report it for this host
	if r == nil && needsContents && e.job.Only {
		side := diffing.Base
		if !h.inBase {
			side = diffing.Head
		}
		if compiled, err := e.compile(ctx, side, h); err == nil && compiled.result.Problem == nil {
			c.Requested = e.job.Selectors.MatchContent(compiled.record.contents.Classes, compiled.record.contents.Types)
			c.Reason = "no trace of an earlier compile was cached"
			return c
		}
	}
	c.Requested = needsContents && (r == nil || e.job.Selectors.MatchContent(r.contents.Classes, r.contents.Types))
	switch {
	case !h.inBase:
		c.Reason = "the change adds the host's facts"
	case h.factsChanged:
		c.Reason = "the change edits or deletes the host's facts"
	case r == nil && e.onlyElsewhere():
		c.Touched, c.Reason = false, "the change edits nothing that belongs to Puppet"
	case r == nil:
		c.Reason = "no trace of an earlier compile was cached"
	default:
		if c.Reason = e.reason(ctx, h, r); c.Reason == "" {
			c.Touched, c.Reason = false, "the change edits nothing that the last compile used"
		}
	}
	if r != nil {
		c.Cost, c.Kind = float64(r.Size), roleName(r.contents.Classes)
	}
	return c
}

// reason says why the change may touch a host with this record of the base, and is empty if it cannot.
func (e *Engine) reason(ctx context.Context, h *host, r *record) string {
	if found := e.hits(ctx, r, diffing.Base); len(found) > 0 {
		return found[0].reason
	}
	if e.needsClassifying() {
		if classified, err := e.classify(ctx, diffing.Head, h); err != nil || classified.digest() != r.Classified {
			return "the ENC's answer changed"
		}
	}
	return ""
}

// onlyElsewhere reports whether all of the change lies outside Puppet's folders.
func (e *Engine) onlyElsewhere() bool {
	dirs := slices.Concat(e.sides[diffing.Base].layout().dirs, e.sides[diffing.Head].layout().dirs)
	return len(e.changes()) > 0 && len(e.settings.ENC) == 0 &&
		!slices.ContainsFunc(e.changes(), func(c change) bool { return slices.ContainsFunc(dirs, holds(c.Path)) })
}

func roleName(classes []string) string {
	for _, name := range classes {
		if role, ok := strings.CutPrefix(name, "Role::"); ok {
			return strings.ToLower(role)
		}
	}
	return ""
}
