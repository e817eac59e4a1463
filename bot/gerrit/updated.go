package gerrit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"fleetdiff/bot/forge"
)

const pageSize = 250

// Allows matches exactly: Gerrit's project names depend on letter case.
func (c *Client) Allows(allowed forge.Projects, project string) bool { return allowed.Allow(project) }

// Scopes returns the globs themselves, since one query covers each.
func (c *Client) Scopes(_ context.Context, allowed forge.Projects) ([]string, error) {
	return allowed, nil
}

// Updated lists the open changes of a glob's projects that were touched since a time.
func (c *Client) Updated(ctx context.Context, glob string, since time.Time) ([]forge.Event, error) {
	query := "status:open" + projectTerm(glob)
	if !since.IsZero() {
		query += since.UTC().Format(` after:"2006-01-02 15:04:05 -0700"`)
	}
	var events []forge.Event
	seen := map[forge.ID]bool{}
	for start, more := 0, true; more; {
		page, err := c.api.query(ctx, query, start, pageSize)
		if err != nil {
			return nil, err
		}
		for _, info := range page {
			if id := info.id(); (forge.Projects{glob}).Allow(id.Project) && !seen[id] {
				events, seen[id] = append(events, forge.Event{ID: id}), true
			}
		}
		more = len(page) > 0 && page[len(page)-1].MoreChanges
		// Pages overlap, because each change that closes meanwhile pulls the rest up.
		start += max(1, len(page)*9/10)
	}
	return events, nil
}

// projectTerm narrows a query as far as Gerrit can for a glob.
func projectTerm(glob string) string {
	wild := strings.IndexAny(glob, `*?[{\`)
	if wild < 0 {
		return fmt.Sprintf(" project:%q", glob)
	}
	// "ops/**" also matches "ops".
	if prefix := strings.TrimSuffix(glob[:wild], "/"); prefix != "" {
		return fmt.Sprintf(" projects:%q", prefix)
	}
	return ""
}
