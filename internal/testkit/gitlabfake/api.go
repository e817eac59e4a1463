package gitlabfake

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// An Object is a JSON object.
type Object = map[string]any

// A Call is a request to the API, with what its path names.
type Call struct {
	*http.Request
	Project      *Project
	MergeRequest *MergeRequest
	answer       http.Header
}

func message(text string) Object { return Object{"message": text} }

// Handle adds an endpoint below /api/v4, such as "GET /projects/{id}/hooks".
// The handler runs under the server's lock, and returns a status and a body.
func (s *Server) Handle(pattern string, handler func(*Call) (int, any)) {
	s.mux.Handle(strings.Replace(pattern, " ", " /api/v4", 1), s.endpoint(handler))
}

var noRoute = Object{"error": "404 Not Found"}

func (s *Server) endpoint(handler func(*Call) (int, any)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unlock := s.lock()
		status, body := s.dispatch(&Call{Request: r, answer: w.Header()}, handler)
		data, _ := json.Marshal(body)
		unlock()
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(data)
	})
}

func (s *Server) dispatch(call *Call, handler func(*Call) (int, any)) (int, any) {
	if call.Header.Get("Private-Token") != Token && call.Header.Get("Authorization") != "Bearer "+Token {
		return http.StatusUnauthorized, message("401 Unauthorized")
	}
	if id := call.PathValue("id"); id != "" {
		if call.Project = s.project(id); call.Project == nil {
			return http.StatusNotFound, message("404 Project Not Found")
		}
		if strings.EqualFold(id, call.Project.oldPath) {
			return call.moved()
		}
	}
	if iid := call.number("iid"); iid != 0 {
		if iid < 0 || iid > int64(len(call.Project.requests)) {
			return http.StatusNotFound, message("404 Not found")
		}
		call.MergeRequest = call.Project.requests[iid-1]
	}
	return handler(call)
}

func (s *Server) project(id string) *Project {
	for _, project := range s.projects {
		if strings.EqualFold(project.Path, id) || strings.EqualFold(project.oldPath, id) ||
			strconv.FormatInt(project.ID, 10) == id {
			return project
		}
	}
	return nil
}

func (c *Call) moved() (int, any) {
	if c.Method != http.MethodGet {
		return http.StatusMethodNotAllowed, message("Non GET methods are not allowed for moved projects")
	}
	parts := strings.Split(c.URL.RequestURI(), "/") // "", api, v4, projects, the path
	parts[4] = strconv.FormatInt(c.Project.ID, 10)
	c.answer.Set("Location", strings.Join(parts, "/"))
	return http.StatusMovedPermanently, message("This resource has been moved permanently")
}

// matches reports whether a value passes the filter of that name, if the call has it.
func (c *Call) matches(filter, value string) bool { return cmp.Or(c.FormValue(filter), value) == value }

func (c *Call) number(name string) int64 {
	number, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return number
}

// decode leaves into empty if the body is not valid, which every handler refuses.
func (c *Call) decode(into any) {
	_ = json.UnmarshalRead(c.Body, into, json.MatchCaseInsensitiveNames(true))
}

// Page returns the page of items that a call asks for, and sets the headers that lead to the next.
func Page[T any](c *Call, items []T) []T {
	number, _ := strconv.Atoi(c.FormValue("page"))
	size, _ := strconv.Atoi(c.FormValue("per_page"))
	number, size = max(number, 1), min(cmp.Or(size, 20), 100)
	c.answer.Set("X-Page", strconv.Itoa(number))
	if number*size < len(items) {
		c.answer.Set("X-Next-Page", strconv.Itoa(number+1))
	}
	return append([]T{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
}
