package gitlabfake

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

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
		if note.Author != s.self {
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
		if note.Author != s.self && s.self.Level < Maintainer.Level {
			return http.StatusForbidden, forbidden
		}
		c.MergeRequest.deleteNote(note.ID)
		return http.StatusNoContent, nil
	})
	s.onNote("POST", "/notes/{note}/award_emoji", func(c *Call, note *Note) (int, any) {
		var request struct{ Name string }
		c.decode(&request)
		if slices.Contains(note.Emoji, request.Name) {
			return http.StatusNotFound, message("404 Award Emoji Name has already been taken Not Found")
		}
		note.Emoji = append(note.Emoji, request.Name)
		return http.StatusCreated, Object{"id": s.nextID(), "name": request.Name}
	})
	s.onNote("PUT", "/discussions/{note}", func(c *Call, note *Note) (int, any) {
		var request struct{ Resolved bool }
		c.decode(&request)
		note.Resolved, note.ResolvedBy = request.Resolved, nil
		if note.Resolved {
			note.ResolvedBy = new(s.self)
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
	note := c.MergeRequest.addNote(&Note{
		Author: c.Project.server.self, Body: body, Resolvable: thread, Position: request.Position,
	})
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

// noteEditor answers the one GraphQL query that the fake knows. A note that was never edited has
// its updated_at as lastEditedAt, so only lastEditedBy tells an edit from an emoji.
func (s *Server) noteEditor(c *Call) (int, any) {
	var request struct{ Variables struct{ ID string } }
	c.decode(&request)
	id, _ := strconv.ParseInt(strings.TrimPrefix(request.Variables.ID, "gid://gitlab/Note/"), 10, 64)
	var found Object
	for _, project := range s.projects {
		for _, mr := range project.requests {
			if note := mr.note(id); note != nil {
				found = Object{"lastEditedAt": note.Updated, "lastEditedBy": nil}
				if note.edited {
					found["lastEditedBy"] = Object{"id": "gid://gitlab/User/3"}
				}
			}
		}
	}
	if found == nil {
		return http.StatusOK, Object{"data": Object{"note": nil}}
	}
	return http.StatusOK, Object{"data": Object{"note": found}}
}
