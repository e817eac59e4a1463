package gitlabfake

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// An Issue is one of a project's.
type Issue struct {
	IID          int64  `json:"iid"`
	ID           int64  `json:"id"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	State        string `json:"state"`
	Confidential bool   `json:"confidential"`
	Author       User   `json:"author"`
	// Updates counts the calls that edited it.
	Updates int `json:"-"`
}

// Issues returns copies of the project's issues, the oldest first.
func (p *Project) Issues() []Issue {
	defer p.server.lock()()
	return slices.Clone(p.issues)
}

// AddIssue opens an issue as a user.
func (p *Project) AddIssue(issue Issue) {
	defer p.server.lock()()
	p.addIssue(issue)
}

func (p *Project) addIssue(issue Issue) Issue {
	issue.ID, issue.IID, issue.State = p.server.nextID(), int64(len(p.issues)+1), "opened"
	issue.Description = strings.TrimSpace(issue.Description)
	p.issues = append(p.issues, issue)
	return issue
}

func (s *Server) issueRoutes() {
	s.Handle("GET /projects/{id}/issues", func(c *Call) (int, any) {
		issues := slices.DeleteFunc(slices.Clone(c.Project.issues), func(issue Issue) bool {
			return !c.matches("author_id", strconv.FormatInt(issue.Author.ID, 10)) || !c.matches("state", issue.State)
		})
		if c.FormValue("sort") != "asc" {
			slices.Reverse(issues)
		}
		return http.StatusOK, Page(c, issues)
	})
	s.Handle("POST /projects/{id}/issues", func(c *Call) (int, any) {
		var issue Issue
		c.decode(&issue)
		if issue.Title == "" {
			return http.StatusBadRequest, Object{"error": "title is missing"}
		}
		issue.Author = s.self
		return http.StatusCreated, c.Project.addIssue(issue)
	})
	s.Handle("PUT /projects/{id}/issues/{issue}", func(c *Call) (int, any) {
		iid := c.number("issue")
		if iid < 1 || iid > int64(len(c.Project.issues)) {
			return http.StatusNotFound, message("404 Not found")
		}
		var edit struct {
			Description *string `json:"description"`
			StateEvent  string  `json:"state_event"`
		}
		issue := &c.Project.issues[iid-1]
		c.decode(&edit)
		if edit.Description != nil {
			issue.Description = strings.TrimSpace(*edit.Description)
		}
		if state := map[string]string{"close": "closed", "reopen": "opened"}[edit.StateEvent]; state != "" {
			issue.State = state
		}
		issue.Updates++
		return http.StatusOK, issue
	})
}
