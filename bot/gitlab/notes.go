package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"
)

// readNotes reads the notes once for each reading of the merge request.
func (r *request) readNotes(ctx context.Context) error {
	if _, err := r.selfID(ctx); err != nil || r.notes != nil {
		return err
	}
	// Oldest first, so that a note which arrives meanwhile does not shift the pages.
	options := &api.ListMergeRequestNotesOptions{ListOptions: fullPages, OrderBy: new("created_at"), Sort: new("asc")}
	notes, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.Note, *api.Response, error) {
		return r.api.Notes.ListMergeRequestNotes(r.path, r.IID, options, with...)
	})
	if err != nil {
		return explain("reading the comments", err)
	}
	slices.SortFunc(notes, func(a, b *api.Note) int { return cmp.Compare(a.ID, b.ID) })
	r.notes = append([]*api.Note{}, slices.CompactFunc(notes, func(a, b *api.Note) bool { return a.ID == b.ID })...)
	return nil
}

const (
	markerStart = "\n\n<!-- fleetdiff "
	markerEnd   = " -->"
)

// marked ends a body with what the bot knows it by. No line of the result starts
// with a slash, since GitLab would run it as a quick action with the bot's rights.
func marked(body, mark string) string {
	body = "\n" + strings.TrimSpace(strings.ReplaceAll(body, "\r", ""))
	body = strings.ReplaceAll(body, "\n/", "\n /")[1:]
	if strings.HasPrefix(body, " /") {
		body = `\` + body[1:] // GitLab would trim the space
	}
	return body + markerStart + mark + markerEnd
}

// markOf returns the mark of one of the bot's notes. Anyone can paste a marker, so the author counts too.
func (r *request) markOf(note *api.Note) string {
	if note.Author.ID != r.self.Load() {
		return ""
	}
	return markIn(note.Body)
}

func markIn(body string) string {
	body, ends := strings.CutSuffix(strings.TrimSpace(body), markerEnd)
	start := strings.LastIndex(body, markerStart)
	if !ends || start < 0 {
		return ""
	}
	return body[start+len(markerStart):]
}

// own returns the bot's note with a mark, or nil. It deletes any doubles, which
// come of a POST that took effect only after the bot had given up on it.
func (r *request) own(ctx context.Context, mark string) (*api.Note, error) {
	if err := r.readNotes(ctx); err != nil {
		return nil, err
	}
	var first *api.Note
	for _, note := range r.notes {
		if r.markOf(note) != mark {
			continue
		}
		if first == nil {
			first = note
			continue
		}
		_, err := r.api.Notes.DeleteMergeRequestNote(r.path, r.IID, note.ID, api.WithContext(ctx))
		if err != nil && !denied(err) {
			return nil, explain("deleting a doubled comment", err)
		}
	}
	return first, nil
}

// write makes a note, which may be nil, have a body.
func (r *request) write(ctx context.Context, note *api.Note, body string) (err error) {
	if note != nil {
		if strings.TrimSpace(note.Body) == body {
			return nil
		}
		_, _, err = r.api.Notes.UpdateMergeRequestNote(r.path, r.IID, note.ID,
			&api.UpdateMergeRequestNoteOptions{Body: &body}, api.WithContext(ctx))
		if statusOf(err) != http.StatusNotFound {
			return explain("editing the comment", err)
		}
	}
	_, _, err = r.api.Notes.CreateMergeRequestNote(r.path, r.IID, &api.CreateMergeRequestNoteOptions{Body: &body},
		api.WithContext(ctx))
	return explain("posting the comment", err)
}
