package gitlab

import (
	"context"
	"net/http"
	"strconv"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// A note's time stamps differ a little even if it was never edited.
const editTolerance = time.Second

// Comments lists people's notes. An edited one is left out: a Maintainer can edit anybody's.
func (r *request) Comments(ctx context.Context, wanted func(id, text string) bool) ([]forge.Comment, error) {
	if err := r.readNotes(ctx); err != nil {
		return nil, err
	}
	var comments []forge.Comment
	var versions []*api.MergeRequestDiffVersion
	for _, note := range r.notes {
		id := strconv.FormatInt(note.ID, 10)
		edited := note.CreatedAt != nil && note.UpdatedAt != nil && note.UpdatedAt.Sub(*note.CreatedAt) > editTolerance
		if note.System || note.Author.ID == r.self.Load() || edited || !wanted(id, note.Body) {
			continue
		}
		if len(comments) == 0 {
			var err error
			versions, _, err = r.api.MergeRequests.GetMergeRequestDiffVersions(r.path, r.IID,
				&api.GetMergeRequestDiffVersionsOptions{ListOptions: fullPages}, api.WithContext(ctx))
			if err != nil && !denied(err) {
				return nil, explain("reading the merge request's versions", err)
			}
		}
		comments = append(comments, forge.Comment{
			ID: id, Author: user(note.Author.ID, note.Author.Username), Text: note.Body,
			Commit: headAt(versions, note.CreatedAt),
		})
	}
	return comments, nil
}

// headAt returns the head that a merge request had at a time, by GitLab's own clock.
func headAt(versions []*api.MergeRequestDiffVersion, when *time.Time) string {
	latest := &api.MergeRequestDiffVersion{}
	for _, version := range versions {
		if when != nil && version.CreatedAt != nil && !version.CreatedAt.After(*when) && version.ID > latest.ID {
			latest = version
		}
	}
	return latest.HeadCommitSHA
}

// Reply answers a note, or without text puts an emoji on it.
func (r *request) Reply(ctx context.Context, comment forge.Comment, text string) error {
	if text == "" {
		id, _ := strconv.ParseInt(comment.ID, 10, 64)
		_, _, err := r.api.AwardEmoji.CreateMergeRequestAwardEmojiOnNote(r.path, r.IID, id,
			&api.CreateAwardEmojiOptions{Name: "eyes"}, api.WithContext(ctx))
		if statusOf(err) == http.StatusNotFound { // also GitLab's answer if the emoji is there already
			return nil
		}
		return explain("acknowledging a command", err)
	}
	mark := "answer " + comment.ID
	note, err := r.own(ctx, mark)
	if err != nil || note != nil {
		return err
	}
	return r.write(ctx, nil, marked(text, mark))
}
