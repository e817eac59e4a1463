package gitlabfake

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
	note.Body, note.Updated = text, note.Created.Add(time.Minute)
	mr.noted(note, "update")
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

// Like GitLab's oldest extractor, and worse: not even a fence protects a line.
var quickAction = regexp.MustCompile(`(?im)^/(approve|assign|close|label|merge|rebase|target_branch|title)( .*)?$`)

// accept returns the body that GitLab would store for the bot, having run its quick actions.
func (c *Call) accept(body string) (string, bool) {
	if strings.TrimSpace(body) == "" || len(body) > c.Project.NoteLimit {
		return "", false
	}
	body = strings.ReplaceAll(body, "\r", "")
	c.MergeRequest.quickActions = append(c.MergeRequest.quickActions, quickAction.FindAllString(body, -1)...)
	return strings.TrimSpace(quickAction.ReplaceAllString(body, "")), true
}

var invalidNote = message(`400 Bad request - Note {:note=>["is blank or too long"]}`)

func (s *Server) noteRoutes() {
	s.Handle("GET"+mergeRequestPath+"/notes", func(c *Call) (int, any) {
		notes := slices.Clone(c.MergeRequest.notes)
		if c.FormValue("sort") != "asc" {
			slices.Reverse(notes)
		}
		return http.StatusOK, slices.DeleteFunc(Page(c, notes), func(note *Note) bool { return note.hidden })
	})
	s.Handle("POST"+mergeRequestPath+"/notes", func(c *Call) (int, any) { return c.createNote(false) })
	s.Handle("POST"+mergeRequestPath+"/discussions", func(c *Call) (int, any) { return c.createNote(true) })
	s.Handle("GET"+mergeRequestPath+"/discussions", func(c *Call) (int, any) {
		var threads []Object
		for _, note := range Page(c, c.MergeRequest.notes) {
			if !note.hidden {
				threads = append(threads, note.thread())
			}
		}
		return http.StatusOK, threads
	})
	s.onNote("PUT", "/notes/{note}", func(c *Call, note *Note) (int, any) {
		var request struct{ Body string }
		c.decode(&request)
		if note.Author != Bot {
			return http.StatusForbidden, message("403 Forbidden")
		}
		body, valid := c.accept(request.Body)
		if !valid {
			return http.StatusBadRequest, invalidNote
		}
		note.Body, note.Updated, note.Edits = body, s.now(), note.Edits+1
		c.MergeRequest.noted(note, "update")
		return http.StatusOK, note
	})
	s.onNote("DELETE", "/notes/{note}", func(c *Call, note *Note) (int, any) {
		c.MergeRequest.deleteNote(note.ID)
		return http.StatusNoContent, nil
	})
	s.onNote("POST", "/notes/{note}/award_emoji", func(c *Call, note *Note) (int, any) {
		var request struct{ Name string }
		if c.decode(&request); slices.Contains(note.Emoji, request.Name) {
			return http.StatusNotFound, message("404 Award Emoji Name has already been taken Not Found")
		}
		note.Emoji = append(note.Emoji, request.Name)
		return http.StatusCreated, Object{"id": s.nextID(), "name": request.Name}
	})
	s.onNote("PUT", "/discussions/{note}", func(c *Call, note *Note) (int, any) {
		var request struct{ Resolved bool }
		c.decode(&request)
		if note.Resolved, note.ResolvedBy = request.Resolved, nil; note.Resolved {
			note.ResolvedBy = &Bot
		}
		return http.StatusOK, note.thread()
	})
}

func (s *Server) onNote(method, path string, handler func(*Call, *Note) (int, any)) {
	s.Handle(method+mergeRequestPath+path, func(c *Call) (int, any) {
		if note := c.MergeRequest.note(c.number("note")); note != nil {
			return handler(c, note)
		}
		return http.StatusNotFound, message("404 Not found")
	})
}

func (n *Note) thread() Object {
	return Object{"id": strconv.FormatInt(n.ID, 10), "individual_note": !n.Resolvable, "notes": []*Note{n}}
}

func (c *Call) createNote(thread bool) (int, any) {
	var request struct {
		Body     string
		Position *Position
	}
	c.decode(&request)
	if request.Position != nil && !c.MergeRequest.shows(*request.Position) {
		return http.StatusBadRequest,
			message(`400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
	}
	body, valid := c.accept(request.Body)
	switch {
	case !valid:
		return http.StatusBadRequest, invalidNote
	case body == "":
		return http.StatusAccepted, Object{}
	}
	note := c.MergeRequest.addNote(&Note{Author: Bot, Body: body, Resolvable: thread, Position: request.Position})
	if thread {
		return http.StatusCreated, note.thread()
	}
	return http.StatusCreated, note
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// shows reports whether a position is a changed file, or an added or removed line, of the current diff.
func (mr *MergeRequest) shows(at Position) bool {
	changed := slices.ContainsFunc(mr.diffs(), func(diff Object) bool {
		return diff["old_path"] == at.OldPath && diff["new_path"] == at.NewPath
	})
	if !changed || at.BaseSHA != mr.base || at.StartSHA != mr.start || at.HeadSHA != mr.head {
		return false
	}
	line, side := at.NewLine, 3
	if line == 0 {
		line, side = at.OldLine, 1
	}
	patch := mr.Project.git("diff", "--unified=0", "--find-renames", mr.base, mr.head, "--", at.OldPath, at.NewPath)
	return at.Type == "file" ||
		slices.ContainsFunc(hunkHeader.FindAllStringSubmatch(patch, -1), func(hunk []string) bool {
			start, count := 0, 1
			_, _ = fmt.Sscan(hunk[side]+" "+hunk[side+1], &start, &count) // a count of 1 is left out
			return start <= line && line < start+count
		})
}
