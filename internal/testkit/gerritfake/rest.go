package gerritfake

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi" //nolint:gosec // serves git to tests on loopback
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"fleetdiff/internal/testkit/testenv"
)

type object = map[string]any

type refusal struct {
	status int
	text   string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

type endpoint func(r *http.Request) (any, *refusal)

func (s *Server) handler() http.Handler {
	const change, revision = "/changes/{change}", "/changes/{change}/revisions/{revision}"
	mux := http.NewServeMux()
	for route, answer := range map[string]endpoint{
		"GET /config/server/version":   func(*http.Request) (any, *refusal) { return "3.12.0", nil },
		"GET /accounts/self":           func(*http.Request) (any, *refusal) { return s.account(Bot), nil },
		"GET /accounts/{id}/groups":    s.getGroups,
		"GET /projects/{$}":            s.listProjects,
		"GET /projects/{project}":      s.onProject(s.projectInfo),
		"GET /projects/{project}/HEAD": s.onProject(func() any { return "refs/heads/main" }),
		"GET /changes/{$}":             s.query,
		"GET " + change:                s.onChange(s.getChange),
		"GET " + change + "/comments":  s.onChange(getComments),
		"GET " + revision + "/files":   s.onChange(getFiles),
		"GET " + revision + "/related": s.onChange(s.getRelated),
		"POST " + revision + "/review": s.onChange(s.postReview),
	} {
		mux.HandleFunc(strings.Replace(route, " ", " "+contextPath+"/a", 1),
			func(w http.ResponseWriter, r *http.Request) {
				s.mu.Lock()
				defer s.mu.Unlock()
				body, refused := answer(r)
				if refused != nil {
					http.Error(w, refused.text, refused.status)
					return
				}
				w.Header().Set("Content-Type", "application/json; charset=UTF-8")
				_, _ = fmt.Fprintln(w, ")]}'")
				_ = json.MarshalWrite(w, body)
			})
	}
	mux.Handle(contextPath+"/a/", &cgi.Handler{Path: testenv.Program(s.t, "git"), Args: []string{"http-backend"},
		Root: contextPath + "/a", Env: []string{"GIT_PROJECT_ROOT=" + s.root, "GIT_HTTP_EXPORT_ALL=1"}})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); strings.HasPrefix(r.URL.Path, contextPath+"/a/") &&
			(user != Bot || password != Password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="Gerrit Code Review"`)
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		} else if intercept := s.settings().Intercept; intercept == nil || !intercept(w, r, mux) {
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *Server) getGroups(r *http.Request) (any, *refusal) {
	for _, a := range s.accounts {
		if strconv.Itoa(a.ID) == r.PathValue("id") {
			var groups []object
			for _, name := range a.groups {
				groups = append(groups, object{"name": name, "id": fmt.Sprintf("%x", name)})
			}
			return groups, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "Account '%s' not found", r.PathValue("id"))
}

func (s *Server) listProjects(*http.Request) (any, *refusal) {
	projects := object{}
	for _, name := range s.projects {
		projects[name] = object{"state": "ACTIVE"}
	}
	return projects, nil
}

func (s *Server) onProject(answer func() any) endpoint {
	return func(r *http.Request) (any, *refusal) {
		if !slices.Contains(s.projects, r.PathValue("project")) {
			return nil, refuse(http.StatusNotFound, "Not found: %s", r.PathValue("project"))
		}
		return answer(), nil
	}
}

func (s *Server) projectInfo() any { return object{"labels": s.labels(nil)} }

func (s *Server) onChange(answer func(*http.Request, *change, *patchSet) (any, *refusal)) endpoint {
	return func(r *http.Request) (any, *refusal) {
		for _, c := range s.changes {
			for _, set := range slices.Backward(c.patchSets) {
				if r.PathValue("change") == fmt.Sprintf("%s~%d", c.project, c.number) &&
					slices.Contains([]string{"", "current", set.commit, strconv.Itoa(set.number)},
						r.PathValue("revision")) {
					return answer(r, c, set)
				}
			}
		}
		return nil, refuse(http.StatusNotFound, "Not found: %s", r.PathValue("change"))
	}
}

func formatVote(value int) string {
	if value == 0 {
		return " 0"
	}
	return fmt.Sprintf("%+d", value)
}

func (s *Server) labels(votes map[string]int) object {
	if len(s.config.Values) == 0 {
		return object{}
	}
	values, all := object{}, []object{}
	for _, value := range s.config.Values {
		values[formatVote(value)] = "A meaning"
	}
	for _, user := range slices.Sorted(maps.Keys(votes)) {
		all = append(all, object{"_account_id": s.account(user).ID, "value": votes[user]})
	}
	return object{Label: object{"values": values, "all": all}}
}

// getChange gives no more than the options ask for.
func (s *Server) getChange(r *http.Request, c *change, _ *patchSet) (any, *refusal) {
	asked := func(option string) bool { return slices.Contains(r.URL.Query()["o"], option) }
	who := func(a account) any {
		if asked("DETAILED_ACCOUNTS") {
			return a
		}
		return object{"_account_id": a.ID}
	}
	info := object{"project": c.project, "branch": c.branch, "change_id": c.id, "status": c.status,
		"_number": c.number, "updated": c.updated, "owner": who(c.owner)}
	if c.wip {
		info["work_in_progress"] = true
	}
	revisions := object{}
	for _, set := range c.patchSets {
		if asked("ALL_REVISIONS") || asked("CURRENT_REVISION") && set == c.current() {
			revision := object{"_number": set.number, "ref": set.ref, "uploader": who(set.uploader)}
			if asked("CURRENT_COMMIT") && set == c.current() {
				revision["commit"] = object{"message": set.message, "parents": []object{{"commit": set.parent}}}
			}
			revisions[set.commit] = revision
			info["current_revision"], info["revisions"] = c.current().commit, revisions
		}
	}
	if asked("MESSAGES") {
		info["messages"] = c.messages
	}
	if asked("DETAILED_LABELS") {
		permitted := map[string][]string{}
		for _, value := range s.config.Values {
			if c.status == "NEW" && slices.Contains(s.config.Permitted, value) {
				permitted[Label] = append(permitted[Label], formatVote(value))
			}
		}
		info["labels"], info["permitted_labels"] = s.labels(c.current().votes), permitted
	}
	if asked("SUBMIT_REQUIREMENTS") && s.config.SubmittableIf != "" {
		status := map[bool]string{true: "SATISFIED", false: "UNSATISFIED"}[s.satisfied(c)]
		info["submit_requirements"] = []object{{"name": Label, "status": status,
			"submittability_expression_result": object{"expression": s.config.SubmittableIf}}}
	}
	return info, nil
}

var queryTerm = regexp.MustCompile(`(\w+):("(?:[^"\\]|\\.)*"|\S+)\s*`)

func (s *Server) query(r *http.Request) (any, *refusal) {
	found := slices.Clone(s.changes)
	if rest := queryTerm.ReplaceAllString(r.FormValue("q"), ""); rest != "" {
		return nil, refuse(http.StatusBadRequest, "no viable alternative at %q", rest)
	}
	for _, term := range queryTerm.FindAllStringSubmatch(r.FormValue("q"), -1) {
		operator, value := term[1], term[2]
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		after, badTime := time.Parse("2006-01-02 15:04:05 -0700", value)
		keep, known := map[string]func(*change) bool{
			"status":   func(c *change) bool { return (c.status == "NEW") == (value == "open") },
			"project":  func(c *change) bool { return c.project == value },
			"projects": func(c *change) bool { return strings.HasPrefix(c.project, value) },
			"branch":   func(c *change) bool { return c.branch == strings.TrimPrefix(value, "refs/heads/") },
			"after":    func(c *change) bool { return !time.Time(c.updated).Before(after) },
		}[operator]
		if !known || operator == "after" && badTime != nil {
			return nil, refuse(http.StatusBadRequest, "Unsupported operator %s", term[0])
		}
		found = slices.DeleteFunc(found, func(c *change) bool { return !keep(c) })
	}
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b *change) int { return time.Time(b.updated).Compare(time.Time(a.updated)) })
	start, _ := strconv.Atoi(r.FormValue("S"))
	limit, err := strconv.Atoi(r.FormValue("n"))
	if err != nil || limit > s.config.QueryLimit {
		limit = s.config.QueryLimit
	}
	page := []any{}
	for i := start; i < min(start+limit, len(found)); i++ {
		info, _ := s.getChange(r, found[i], nil)
		if i == start+limit-1 && i < len(found)-1 {
			info.(object)["_more_changes"] = true
		}
		page = append(page, info)
	}
	return page, nil
}

func getComments(_ *http.Request, c *change, _ *patchSet) (any, *refusal) {
	byPath := map[string][]Comment{}
	for _, comment := range c.comments {
		byPath[comment.Path] = append(byPath[comment.Path], comment)
	}
	return byPath, nil
}

func getFiles(_ *http.Request, _ *change, set *patchSet) (any, *refusal) {
	files := object{"/COMMIT_MSG": object{}}
	for _, path := range set.files {
		files[path] = object{}
	}
	delete(files, "")
	return files, nil
}

// getRelated lists descendants, the change and its ancestors, newest first.
func (s *Server) getRelated(_ *http.Request, c *change, set *patchSet) (any, *refusal) {
	entry := func(c *change, set *patchSet) object {
		return object{"_change_number": c.number, "_revision_number": set.number,
			"_current_revision_number": len(c.patchSets),
			"status":                   c.status,
			"commit":                   object{"commit": set.commit, "parents": []object{{"commit": set.parent}}}}
	}
	find := func(match func(*patchSet) bool) (*change, *patchSet) {
		for _, other := range s.changes {
			if i := slices.IndexFunc(other.patchSets, match); i >= 0 && other.project == c.project {
				return other, other.patchSets[i]
			}
		}
		return nil, nil
	}
	var owner *change
	chain := []object{entry(c, set)}
	for at := set; at != nil; {
		if owner, at = find(func(p *patchSet) bool { return p.commit == at.parent }); at != nil {
			chain = append(chain, entry(owner, at))
		}
	}
	for at := set; at != nil; {
		if owner, at = find(func(p *patchSet) bool { return p.parent == at.commit }); at != nil {
			chain = slices.Insert(chain, 0, entry(owner, at))
		}
	}
	if len(chain) == 1 {
		chain = chain[:0]
	}
	return object{"changes": chain}, nil
}
