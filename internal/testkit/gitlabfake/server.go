// Package gitlabfake is a stateful GitLab for tests, written from GitLab's
// documentation and source. It keeps merge requests, notes, pipelines and
// statuses by GitLab's rules, serves git over HTTP and sends webhooks.
package gitlabfake

import (
	"cmp"
	"io"
	"log"
	"net/http"
	"net/http/cgi" //nolint:gosec // it serves only tests, on loopback
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// The credentials that the server expects and sends.
const (
	Token         = "the-token-of-the-bot"
	WebhookSecret = "the-secret-of-the-hook"
)

// T is what the fake needs of a test or a benchmark.
type T interface {
	TempDir() string
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A User is an account, with the same access level in every project but forks.
type User struct {
	ID    int64  `json:"id"`
	Name  string `json:"username"`
	Level int    `json:"-"`
}

// The accounts.
var (
	Bot        = User{1, "fleetdiff-bot", 30}
	Developer  = User{2, "developer", 30}
	Maintainer = User{3, "maintainer", 40}
	Guest      = User{4, "guest", 10}
	Stranger   = User{5, "stranger", 0}
)

// A Server is safe for concurrent use.
type Server struct {
	URL string
	t   T
	web *httptest.Server
	mux *http.ServeMux

	mu        sync.Mutex
	projects  []*Project
	pipelines []*pipeline
	lastID    int64
	lastTime  time.Time
	intercept Interceptor
	hooks     hooks
}

// An Interceptor stands in front of the API and git, to make them misbehave.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// New starts a server on loopback.
func New(t T) *Server { return start(t, (*httptest.Server).Start) }

// NewTLS starts a server with a certificate of its own, which Certificate returns.
func NewTLS(t T) *Server { return start(t, (*httptest.Server).StartTLS) }

// Sync orders what the caller has set in projects before all later requests. The
// race detector cannot see that order when the requests come from another process.
func (s *Server) Sync() {
	s.mu.Lock()
	defer s.mu.Unlock()
}

// Certificate returns the server's, in DER form.
func (s *Server) Certificate() []byte { return s.web.Certificate().Raw }

func start(t T, begin func(*httptest.Server)) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), lastID: 100}
	s.hooks.landed = sync.NewCond(&s.mu)
	s.projectRoutes()
	s.mergeRequestRoutes()
	s.noteRoutes()
	s.statusRoutes()
	s.mux.HandleFunc("/", s.serveGit)
	s.web = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil {
			s.mux.ServeHTTP(w, r)
		} else {
			intercept(w, r, s.mux)
		}
	}))
	begin(s.web)
	s.URL = s.web.URL
	t.TempDir() // the first call fixes when a test's folders go, and its repositories must outlast the last request
	t.Cleanup(func() {
		s.web.CloseClientConnections()
		s.web.Close()
		s.Flush()
	})
	return s
}

// Intercept replaces the interceptor; nil removes it.
func (s *Server) Intercept(intercept Interceptor) {
	defer s.lock()()
	s.intercept = intercept
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now has GitLab's precision, and never gives one time twice.
func (s *Server) now() time.Time {
	s.lastTime = s.lastTime.Add(time.Millisecond)
	if now := time.Now().UTC().Truncate(time.Millisecond); now.After(s.lastTime) {
		s.lastTime = now
	}
	return s.lastTime
}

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
	s.mux.HandleFunc(strings.Replace(pattern, " ", " /api/v4", 1), func(w http.ResponseWriter, r *http.Request) {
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
		if project.Path == id || strconv.FormatInt(project.ID, 10) == id {
			return project
		}
	}
	return nil
}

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

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	path, rest, isGit := strings.Cut(r.URL.Path[1:], ".git/")
	unlock := s.lock()
	project := s.project(path)
	unlock()
	if user, password, _ := r.BasicAuth(); isGit && (user == "" || password != Token) {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
		http.Error(w, "HTTP Basic: Access denied", http.StatusUnauthorized)
		return
	}
	program, err := exec.LookPath("git")
	if !isGit || project == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	r = r.Clone(r.Context())
	r.URL.Path = "/" + rest
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env:    []string{"GIT_PROJECT_ROOT=" + project.Dir, "GIT_HTTP_EXPORT_ALL=1"},
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0)}
	backend.ServeHTTP(w, r)
}
