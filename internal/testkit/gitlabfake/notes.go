package gitlabfake

import (
	"slices"
	"time"
)

// A Note is a comment. A resolvable one starts a thread.
type Note struct {
	ID         int64     `json:"id"`
	Body       string    `json:"body"`
	Author     User      `json:"author"`
	Created    time.Time `json:"created_at"`
	Updated    time.Time `json:"updated_at"`
	Position   *Position `json:"position,omitempty"`
	Resolvable bool      `json:"resolvable"`
	Resolved   bool      `json:"resolved"`
	ResolvedBy *User     `json:"resolved_by"`
	Emoji      []string  `json:"-"`
	Edits      int       `json:"-"`
	// A hidden note is one that the bot may not read.
	hidden bool
	edited bool
}

// A Position is where an inline comment is.
type Position struct {
	Type     string `json:"position_type"`
	BaseSHA  string `json:"base_sha"`
	StartSHA string `json:"start_sha"`
	HeadSHA  string `json:"head_sha"`
	OldPath  string `json:"old_path"`
	NewPath  string `json:"new_path"`
	OldLine  int    `json:"old_line,omitzero"`
	NewLine  int    `json:"new_line,omitzero"`
}

// Comment adds a note, and returns its id.
func (mr *MergeRequest) Comment(by User, text string) int64 {
	defer mr.Project.server.lock()()
	return mr.addNote(&Note{Author: by, Body: text}).ID
}

// AddHiddenNotes adds notes that the bot may not read, which leave pages short.
func (mr *MergeRequest) AddHiddenNotes(count int) {
	defer mr.Project.server.lock()()
	for range count {
		mr.notes = append(mr.notes, &Note{ID: mr.Project.server.nextID(), Author: Maintainer, hidden: true})
	}
}

// EditNote changes a note's text, a minute after it was written.
func (mr *MergeRequest) EditNote(id int64, text string) {
	defer mr.Project.server.lock()()
	note := mr.note(id)
	note.Body, note.Updated, note.edited = text, note.Created.Add(time.Minute), true
	mr.noted(note, "update")
}

// React puts an emoji on a note, a minute after it was written. That moves its time stamp as an edit does.
func (mr *MergeRequest) React(id int64) {
	defer mr.Project.server.lock()()
	note := mr.note(id)
	note.Updated = note.Created.Add(time.Minute)
}

// DeleteNote deletes a note, which sends no webhook.
func (mr *MergeRequest) DeleteNote(id int64) {
	defer mr.Project.server.lock()()
	mr.deleteNote(id)
}

// Resolve resolves a thread as a person.
func (mr *MergeRequest) Resolve(by User, id int64) {
	mr.edit("update", func() { mr.note(id).Resolved, mr.note(id).ResolvedBy = true, &by })
}

// Notes returns the notes that keep picks, oldest first.
func (mr *MergeRequest) Notes(keep func(Note) bool) (notes []Note) {
	defer mr.Project.server.lock()()
	for _, note := range mr.notes {
		if keep(*note) {
			notes = append(notes, *note)
		}
	}
	return notes
}

// Note returns the note with an id.
func (mr *MergeRequest) Note(id int64) Note {
	defer mr.Project.server.lock()()
	return *mr.note(id)
}

// BotComments returns the bot's notes that start no thread: its summary and its answers.
func (mr *MergeRequest) BotComments() []Note {
	return mr.Notes(func(note Note) bool { return note.Author == Bot && !note.Resolvable })
}

// BotThreads returns the threads that the bot started.
func (mr *MergeRequest) BotThreads() []Note {
	return mr.Notes(func(note Note) bool { return note.Author == Bot && note.Resolvable })
}

// QuickActions returns the lines of the bot's notes that GitLab would have run.
func (mr *MergeRequest) QuickActions() []string {
	defer mr.Project.server.lock()()
	return slices.Clone(mr.quickActions)
}

func (mr *MergeRequest) note(id int64) *Note {
	if i := slices.IndexFunc(mr.notes, func(note *Note) bool { return note.ID == id }); i >= 0 {
		return mr.notes[i]
	}
	return nil
}

func (mr *MergeRequest) deleteNote(id int64) {
	mr.notes = slices.DeleteFunc(mr.notes, func(note *Note) bool { return note.ID == id })
}

func (mr *MergeRequest) addNote(note *Note) *Note {
	s := mr.Project.server
	note.ID, note.Created = s.nextID(), s.now()
	note.Updated, mr.notes = note.Created, append(mr.notes, note)
	mr.noted(note, "create")
	return note
}

func (mr *MergeRequest) noted(note *Note, action string) {
	mr.updated = mr.Project.server.now()
	mr.Project.server.send("Note Hook",
		Object{"object_kind": "note", "user": note.Author, "project": mr.Project.object(),
			"merge_request": Object{"iid": mr.IID},
			"object_attributes": Object{"id": note.ID, "note": note.Body, "author_id": note.Author.ID,
				"noteable_type": "MergeRequest", "action": action}})
}
