package gitlab

import (
	"context"

	api "gitlab.com/gitlab-org/api/client-go/v3"
)

// The values of Settings.Thread.
const (
	threadAuto   = "auto"
	threadAlways = "always"
	threadNever  = "never"
)

const (
	blockMark  = "block"
	remarkMark = "remark "
	blockText  = "**fleetdiff** keeps this thread open until its check passes or a Maintainer accepts the result, " +
		"and resolves it then."
)

// blockByThread keeps a thread unresolved while the merge must wait, and opens it again if somebody resolves it.
// It does not ask whether threads block: the project does not show that setting if its group has made it.
func (r *request) blockByThread(ctx context.Context, blocks, statusIsWeak bool) error {
	wanted := blocks && (r.settings.Thread == threadAlways || r.settings.Thread == threadAuto && statusIsWeak)
	note, err := r.own(ctx, blockMark)
	switch {
	case err != nil:
		return err
	case note != nil:
		return r.resolve(ctx, note, !wanted)
	case wanted:
		return r.startThread(ctx, marked(blockText, blockMark), nil)
	}
	return nil
}

// retireFormerUser ends the notes that the bot wrote with another token, since each project or group token is a
// user of its own. The bot cannot edit those. It resolves the threads, and deletes the summary if its role allows.
func (r *request) retireFormerUser(ctx context.Context, memo *state) error {
	if err := r.readNotes(ctx); err != nil {
		return err
	}
	for _, note := range r.notes {
		if note.Author.ID != memo.User || memo.User == r.self.Load() {
			continue
		}
		var err error
		if mark := markIn(note.Body); mark == summaryMark {
			_, err = r.api.Notes.DeleteMergeRequestNote(r.path, r.IID, note.ID, api.WithContext(ctx))
		} else if mark != "" && note.Resolvable {
			err = r.resolve(ctx, note, true)
		}
		if err != nil && !denied(err) {
			return explain("ending a former token's comment", err)
		}
	}
	memo.User = r.self.Load()
	return memo.save(ctx)
}

func (r *request) startThread(ctx context.Context, body string, position *api.PositionOptions) error {
	_, _, err := r.api.Discussions.CreateMergeRequestDiscussion(r.path, r.IID,
		&api.CreateMergeRequestDiscussionOptions{Body: &body, Position: position}, api.WithContext(ctx))
	return explain("starting a thread", err)
}

func (r *request) resolve(ctx context.Context, note *api.Note, resolved bool) error {
	if note.Resolved == resolved {
		return nil
	}
	threads, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.Discussion, *api.Response, error) {
		return r.api.Discussions.ListMergeRequestDiscussions(r.path, r.IID,
			&api.ListMergeRequestDiscussionsOptions{ListOptions: fullPages}, with...)
	})
	for _, thread := range threads {
		if len(thread.Notes) > 0 && thread.Notes[0].ID == note.ID {
			_, _, err = r.api.Discussions.ResolveMergeRequestDiscussion(r.path, r.IID, thread.ID,
				&api.ResolveMergeRequestDiscussionOptions{Resolved: &resolved}, api.WithContext(ctx))
		}
	}
	return explain("resolving a thread", err)
}
