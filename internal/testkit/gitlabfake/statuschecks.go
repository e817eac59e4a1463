package gitlabfake

import (
	"cmp"
	"net/http"
)

// A StatusCheck is an external status check. Its id is its place in the project's list, from 1.
type StatusCheck struct{ Name, URL string }

// An answer is for a commit, whatever the target branch.
type answerKey struct {
	check int
	sha   string
}

// StatusCheck returns the newest answer to a check for the head.
func (mr *MergeRequest) StatusCheck(id int) string {
	defer mr.Project.server.lock()()
	return mr.statusCheck(id)
}

func (mr *MergeRequest) statusCheck(id int) string {
	return cmp.Or(mr.answers[answerKey{id, mr.head}], "pending")
}

func (mr *MergeRequest) statusChecksPass() bool {
	for i := range mr.Project.StatusChecks {
		if mr.Project.StatusChecksMustPass && mr.statusCheck(i+1) != "passed" {
			return false
		}
	}
	return true
}

func (s *Server) statusCheckRoutes() {
	list := func(c *Call) (int, any) {
		if s.Tier < Ultimate || c.MergeRequest == nil && s.self.Level < Maintainer.Level {
			return http.StatusUnauthorized, unauthorized
		}
		var checks []Object
		for i, check := range c.Project.StatusChecks {
			object := Object{"id": i + 1, "name": check.Name, "external_url": check.URL}
			if c.MergeRequest != nil {
				object["status"] = c.MergeRequest.statusCheck(i + 1)
			}
			checks = append(checks, object)
		}
		return http.StatusOK, Page(c, checks)
	}
	s.Handle("GET /projects/{id}/external_status_checks", list)
	s.Handle("GET"+mergeRequestPath+"/status_checks", list)
	s.Handle("POST"+mergeRequestPath+"/status_check_responses", func(c *Call) (int, any) {
		var request struct {
			SHA, Status string
			ID          int `json:"external_status_check_id"`
		}
		c.decode(&request)
		mr := c.MergeRequest
		if request.SHA != mr.head {
			return http.StatusConflict, message("SHA does not match HEAD of source branch: " + mr.head)
		}
		mr.answers[answerKey{request.ID, request.SHA}] = request.Status
		return http.StatusCreated, Object{"id": s.nextID()}
	})
}
