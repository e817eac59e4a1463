package gerrit

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/bot/forge"
)

const pageSize = 250

// bot returns the bot's own account.
func (c *Client) bot(ctx context.Context) (account, error) {
	if known := c.self.Load(); known != nil {
		return *known, nil
	}
	self, err := c.api.self(ctx)
	switch statusOf(err) {
	case http.StatusUnauthorized:
		err = fmt.Errorf("%w; check FLEETDIFF_GERRIT_USER, and that FLEETDIFF_GERRIT_PASSWORD is its HTTP password "+
			"or a token that has not expired", err)
	case http.StatusNotFound:
		err = fmt.Errorf("%w; check FLEETDIFF_GERRIT_URL, with its context path", err)
	}
	if err == nil {
		c.self.Store(&self)
	}
	return self, err
}

// A view is a change as the bot's account saw it at one moment.
type view struct {
	changeInfo
	bot account
}

func (c *Client) view(ctx context.Context, id forge.ID) (*view, error) {
	// Asking this first keeps a wrong URL from passing for a deleted change.
	self, err := c.bot(ctx)
	if err != nil {
		return nil, err
	}
	info, err := c.api.change(ctx, id, "ALL_REVISIONS", "DETAILED_LABELS", "DETAILED_ACCOUNTS", "MESSAGES")
	if statusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("change %d of %s: %w", id.Number, id.Project, forge.ErrGone)
	}
	return &view{info, self}, err
}

// open is false for changes to refs/meta/config and the like, which hold no fleet.
func (v *view) open() bool { return v.Status == "NEW" && !strings.HasPrefix(v.Branch, "refs/") }

func (v *view) patchSet() revisionInfo { return v.Revisions[v.CurrentRevision] }

func (v *view) commitOf(patchSet int) string {
	for commit, revision := range v.Revisions {
		if revision.Number == patchSet {
			return commit
		}
	}
	return ""
}

// A review is one reading of a change.
type review struct {
	*Client
	seen   *view
	change *forge.Change
}

func (r *review) Change() *forge.Change { return r.change }

// Review reads a change's current patch set.
func (c *Client) Review(ctx context.Context, id forge.ID) (forge.Review, error) {
	v, err := c.view(ctx, id)
	if err != nil {
		return nil, err
	}
	current := v.patchSet()
	change := &forge.Change{
		ID: v.id(), Open: v.open(), Head: v.CurrentRevision, Ref: current.Ref, Target: v.Branch,
		Source:    fmt.Sprintf("patch set %d", current.Number),
		Author:    current.Uploader.user(),
		Owners:    []forge.User{v.Owner.user()},
		AnyAuthor: len(c.settings.Developers) == 0,
		FileURL: fmt.Sprintf("%s/c/%s/+/%d/%d/{path}#{line}", c.settings.URL, escapePath(v.Project), v.Number,
			current.Number),
	}
	if v.WorkInProgress && c.settings.SkipWIP {
		change.Paused = "This change is work in progress, and runs once it is marked ready."
	}
	if change.Open {
		if change.Notes, err = c.chainNotes(ctx, v); err != nil {
			return nil, err
		}
	}
	return &review{Client: c, seen: v, change: change}, nil
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// Repository says how to fetch a project. Its default branch is the one that HEAD names.
func (c *Client) Repository(ctx context.Context, project, branch string) (*forge.Repository, error) {
	head, err := c.api.head(ctx, project)
	if err != nil {
		return nil, err
	}
	return &forge.Repository{
		URL: c.settings.URL + "/a/" + escapePath(project), User: c.settings.User, Password: c.settings.Password,
		DefaultBranch: strings.TrimPrefix(head, "refs/heads/"),
		Protected: slices.ContainsFunc(c.settings.ProtectedBranches, func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, branch)
		}),
	}, nil
}

// Updated lists the open changes of the allowed projects that were touched since a time.
func (c *Client) Updated(ctx context.Context, projects forge.Projects, since time.Time) ([]forge.ID, error) {
	var ids []forge.ID
	seen := map[forge.ID]bool{}
	for _, glob := range projects {
		query := "status:open" + projectTerm(glob)
		if !since.IsZero() {
			query += since.UTC().Format(` after:"2006-01-02 15:04:05 -0700"`)
		}
		for start, more := 0, true; more; {
			page, err := c.api.query(ctx, query, start, pageSize)
			if err != nil {
				return nil, err
			}
			for _, info := range page {
				if id := info.id(); projects.Allow(id.Project) && !seen[id] {
					ids, seen[id] = append(ids, id), true
				}
			}
			more = len(page) > 0 && page[len(page)-1].MoreChanges
			// Pages overlap, because each change that closes meanwhile pulls the rest up.
			start += max(1, len(page)*9/10)
		}
	}
	return ids, nil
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
