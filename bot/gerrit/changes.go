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
	// vote is the bot's on the current patch set, once readVote has been called.
	vote int
}

func (c *Client) view(ctx context.Context, id forge.ID) (*view, error) {
	// Asking this first keeps a wrong URL from passing for a deleted change.
	self, err := c.bot(ctx)
	if err != nil {
		return nil, err
	}
	info, err := c.api.change(ctx, id, "ALL_REVISIONS", "CURRENT_COMMIT", "DETAILED_LABELS", "DETAILED_ACCOUNTS",
		"MESSAGES")
	if statusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("change %d of %s: %w", id.Number, id.Project, forge.ErrGone)
	}
	return &view{changeInfo: info, bot: self}, err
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

// lastActive returns the time of the latest message that is not the bot's.
func (v *view) lastActive() time.Time {
	for _, message := range slices.Backward(v.Messages) {
		if message.Author.ID != v.bot.ID {
			at, _ := time.Parse(time.DateTime, message.Date) // which takes the fraction too
			return at
		}
	}
	return time.Time{}
}

// A review is one reading of a change.
type review struct {
	*Client
	seen   *view
	change *forge.Change
	chain  chain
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
		Active:    v.lastActive(),
		AnyAuthor: len(c.settings.Developers) == 0,
		FileURL: fmt.Sprintf("%s/c/%s/+/%d/%d/{path}#{line}", c.settings.URL, escapePath(v.Project), v.Number,
			current.Number),
		Name: fmt.Sprintf("%s~%d", v.Project, v.Number), Merged: v.Status == "MERGED", Private: v.Private,
		URL: fmt.Sprintf("%s/c/%s/+/%d", c.settings.URL, escapePath(v.Project), v.Number),
	}
	if v.WorkInProgress && c.settings.SkipWIP {
		change.Paused = "This change is work in progress, and runs once it is marked ready."
	}
	r := &review{Client: c, seen: v, change: change}
	if !change.Open {
		return r, nil
	}
	if r.chain, err = c.readChain(ctx, v); err != nil {
		return nil, err
	}
	change.MergeBase, change.Stacked, change.Notes = r.chain.mergeBase(), len(r.chain.unmerged) > 0, r.chain.notes()
	return r, nil
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// Repository says how to fetch a project. Its default branch is the one that HEAD names.
func (c *Client) Repository(ctx context.Context, project, branch string) (*forge.Repository, error) {
	head, err := c.api.head(ctx, project)
	if statusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("reading the project %s: %w", project, forge.ErrGone)
	}
	if err != nil {
		return nil, err
	}
	return &forge.Repository{
		URL: c.settings.URL + "/a/" + escapePath(project), User: c.settings.User, Password: c.settings.Password,
		DefaultBranch: strings.TrimPrefix(head, "refs/heads/"), Project: project,
		FileURL: c.settings.URL + "/plugins/gitiles/" + escapePath(project) + "/+/{commit}/{path}#{line}",
		Sites:   []string{c.settings.URL + "/a", c.settings.URL, "ssh://" + c.settings.SSHAddress},
		Protected: slices.ContainsFunc(c.settings.ProtectedBranches, func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, branch)
		}),
	}, nil
}
