package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// A note's time stamps differ a little even if it was never edited.
const editTolerance = time.Second

// Comments lists people's notes.
func (r *request) Comments(ctx context.Context, wanted func(id, text string) bool) ([]forge.Comment, error) {
	if err := r.readNotes(ctx); err != nil {
		return nil, err
	}
	var comments []forge.Comment
	versions := sync.OnceValues(func() ([]*api.MergeRequestDiffVersion, error) { return r.versions(ctx) })
	for _, note := range r.notes {
		id := strconv.FormatInt(note.ID, 10)
		if note.System || note.Author.ID == r.self.Load() || !wanted(id, note.Body) {
			continue
		}
		heads, err := versions()
		if err != nil {
			return nil, err
		}
		edited, err := r.edited(ctx, note)
		if err != nil {
			return nil, err
		}
		comments = append(comments, forge.Comment{
			ID: id, Author: user(note.Author.ID, note.Author.Username), Text: note.Body, Edited: edited,
			Commit: headAt(heads, note.CreatedAt),
		})
	}
	return comments, nil
}

// edited asks GraphQL, since an emoji moves a note's updated_at as an edit does. It moves lastEditedAt too.
func (r *request) edited(ctx context.Context, note *api.Note) (bool, error) {
	if note.CreatedAt == nil || note.UpdatedAt == nil || note.UpdatedAt.Sub(*note.CreatedAt) <= editTolerance {
		return false, nil
	}
	query := api.GraphQLQuery{
		Query:     "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }",
		Variables: map[string]any{"id": fmt.Sprint("gid://gitlab/Note/", note.ID)},
	}
	var answer struct {
		Data struct {
			Note *struct{ LastEditedBy *struct{} }
		}
	}
	response, err := r.api.GraphQL.Do(query, &answer, api.WithContext(ctx))
	if err != nil && (response == nil || !forge.RefusesForGood(response.StatusCode) && !denied(err)) {
		return false, explain("asking whether a comment was edited", err)
	}
	return answer.Data.Note == nil || answer.Data.Note.LastEditedBy != nil, nil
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
