package gerrit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
)

const maxAncestorsNamed = 10

// A chain is a patch set and the changes that it is stacked on.
type chain struct {
	submitType string
	own        commitInfo
	// unmerged has the nearest first. outdated are patch sets of merged changes that were not the one merged.
	unmerged, outdated []relatedChange
}

func (c *Client) readChain(ctx context.Context, v *view) (chain, error) {
	related, err := c.api.related(ctx, v.id(), v.CurrentRevision)
	if err != nil {
		return chain{}, err
	}
	// The related changes also hold descendants and their relatives.
	byCommit := map[string]relatedChange{}
	for _, change := range related {
		byCommit[change.Commit.ID] = change
	}
	found := chain{submitType: v.SubmitType, own: v.patchSet().Commit}
	queue := slices.Clone(found.own.Parents)
	for i := 0; i < len(queue); i++ {
		ancestor, known := byCommit[queue[i].ID]
		delete(byCommit, queue[i].ID)
		switch {
		case !known:
		case ancestor.Status != "MERGED":
			found.unmerged = append(found.unmerged, ancestor)
			queue = append(queue, ancestor.Commit.Parents...)
		case ancestor.PatchSet != ancestor.CurrentPatchSet && !found.replays():
			found.outdated = append(found.outdated, ancestor)
			queue = append(queue, ancestor.Commit.Parents...)
		}
	}
	return found, nil
}

func (c chain) picks() bool { return c.submitType == "CHERRY_PICK" }

// replays reports whether a submit applies diffs, where a merge would bring along the commits that they were made on.
func (c chain) replays() bool { return c.picks() || strings.HasPrefix(c.submitType, "REBASE_") }

// submitted lists the ancestors whose code a submit of the change brings along.
func (c chain) submitted() []relatedChange {
	if c.mergeBase() != "" && c.picks() {
		return nil
	}
	return slices.Concat(c.unmerged, c.outdated)
}

// mergeBase returns the commit after which a submit applies the chain, or "" if it merges the whole history.
// That commit may be an old patch set of a merged change, and what review took out of it is not applied.
func (c chain) mergeBase() string {
	if !c.replays() {
		return ""
	}
	oldest := c.own
	for _, ancestor := range c.unmerged {
		if len(oldest.Parents) == 1 && !c.picks() {
			oldest = ancestor.Commit
		}
	}
	if len(oldest.Parents) != 1 { // a merge commit is merged
		return ""
	}
	return oldest.Parents[0].ID
}

// notes tells the reader what the result has to do with other changes.
func (c chain) notes() []string {
	var names []string
	for _, ancestor := range c.unmerged {
		name := fmt.Sprintf("change %d", ancestor.Number)
		if ancestor.Status == "ABANDONED" {
			name += " (abandoned)"
		} else if ancestor.PatchSet != ancestor.CurrentPatchSet {
			name += fmt.Sprintf(" (its outdated patch set %d)", ancestor.PatchSet)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil
	}
	if more := len(names) - maxAncestorsNamed; more > 0 {
		names = append(names[:maxAncestorsNamed], fmt.Sprintf("%d more", more))
	}
	lead := "This includes the effect of what the change is stacked on: "
	if len(c.submitted()) == 0 {
		lead = "This project submits by cherry-pick, so this is the effect without what the change is stacked on: "
	}
	return []string{lead + strings.Join(names, ", ") + "."}
}

// Authors lists the uploaders of the patch set and of the ancestors that are judged with it.
func (r *review) Authors(ctx context.Context) ([]forge.User, error) {
	authors := r.seen.uploaders(r.seen.patchSet().Number)
	for _, ancestor := range r.chain.submitted() {
		v, err := r.view(ctx, forge.ID{Project: r.change.Project, Number: ancestor.Number})
		if err != nil {
			return nil, err
		}
		authors = append(authors, v.uploaders(ancestor.PatchSet)...)
	}
	return authors, nil
}

var rebasedMessage = regexp.MustCompile(`^Patch Set \d+: Patch Set \d+ was rebased`)

// uploaders goes back past rebases and edits of the commit message, which change the uploader but not whose code it is.
func (v *view) uploaders(patchSet int) (users []forge.User) {
	for number := patchSet; number > 0; number-- {
		revision, exists := v.Revisions[v.commitOf(number)]
		if !exists && number < patchSet {
			continue
		}
		users = append(users, revision.Uploader.user())
		rebased := slices.ContainsFunc(v.Messages, func(message messageInfo) bool {
			return message.PatchSet == number && rebasedMessage.MatchString(message.Message)
		})
		if revision.Kind == "REWORK" && !rebased {
			break
		}
	}
	return users
}
