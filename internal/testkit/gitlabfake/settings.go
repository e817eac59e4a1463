package gitlabfake

import (
	"net/http"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// settingsRoutes are those that only "fleetdiff check" calls.
func (s *Server) settingsRoutes() {
	s.Handle("GET /version", func(*Call) (int, any) { return http.StatusOK, Object{"version": s.Version} })
	s.Handle("GET /personal_access_tokens/self", func(*Call) (int, any) {
		token := Object{"scopes": []string{"api", "read_repository"}}
		if s.TokenExpires != "" {
			token["expires_at"] = s.TokenExpires
		}
		return http.StatusOK, token
	})
	s.Handle("GET /projects/{id}/hooks", func(*Call) (int, any) {
		if s.self.Level < Maintainer.Level {
			return http.StatusForbidden, forbidden
		}
		return http.StatusOK, []Object{{
			"url": "https://fleetdiff.example.invalid/hooks/gitlab", "alert_status": "executable",
			"merge_requests_events": true, "note_events": true, "push_events": true, "pipeline_events": true,
		}}
	})
	s.Handle("GET /projects/{id}/protected_branches", func(c *Call) (int, any) {
		maintainers := []Object{{"access_level": Maintainer.Level}}
		var all []Object
		for _, name := range append([]string{"main"}, c.Project.Protected...) {
			all = append(all, Object{"name": name, "push_access_levels": maintainers,
				"merge_access_levels": maintainers})
		}
		return http.StatusOK, Page(c, all)
	})
	s.Handle("GET /groups/{group}", func(c *Call) (int, any) {
		for _, project := range s.projects {
			if checks := project.Group; strings.HasPrefix(project.Path, c.PathValue("group")+"/") {
				return http.StatusOK, Object{
					"only_allow_merge_if_pipeline_succeeds":            checks.PipelinesMustSucceed,
					"allow_merge_on_skipped_pipeline":                  checks.SkippedPipelinesPass,
					"only_allow_merge_if_all_discussions_are_resolved": checks.ThreadsMustBeResolved,
				}
			}
		}
		return http.StatusNotFound, message("404 Group Not Found")
	})
	s.Handle("POST /projects/{id}/ci/lint", func(c *Call) (int, any) {
		var request struct{ Content string }
		c.decode(&request)
		merged, err := c.Project.expand(request.Content)
		if err != nil {
			return http.StatusOK, Object{"valid": false, "errors": []string{err.Error()}}
		}
		text, _ := yaml.Marshal(merged)
		return http.StatusOK, Object{"valid": true, "merged_yaml": string(text)}
	})
}

type include struct {
	Local, Project, File string
	Inputs               map[string]string
}

// expand knows lists of local and project includes on main, with inputs.
func (p *Project) expand(content string) (merged Object, err error) {
	var file struct {
		Include []include
		Rest    Object `yaml:",inline"`
	}
	if err := yaml.Unmarshal([]byte(content), &file); err != nil {
		return nil, err
	}
	merged = Object{}
	for _, one := range file.Include {
		from := p
		if one.Project != "" {
			from = p.server.project(one.Project)
		}
		text, err := from.tryGit("show", "main:"+one.Local+one.File)
		if err != nil {
			return nil, err
		}
		included, err := from.expand(interpolate(text, one.Inputs))
		if err != nil {
			return nil, err
		}
		mergeInto(merged, included)
	}
	mergeInto(merged, file.Rest)
	return merged, nil
}

func mergeInto(into, from Object) {
	for key, value := range from {
		old, wasMap := into[key].(Object)
		if more, isMap := value.(Object); wasMap && isMap {
			mergeInto(old, more)
		} else {
			into[key] = value
		}
	}
}

var inputReference = regexp.MustCompile(`\$\[\[ inputs\.(\S+) \]\]`)

func interpolate(text string, given map[string]string) string {
	header, body, hasHeader := strings.Cut(text, "\n---\n")
	if !hasHeader {
		return text
	}
	var declared struct {
		Spec struct {
			Inputs map[string]struct{ Default string }
		}
	}
	_ = yaml.Unmarshal([]byte(header), &declared)
	return inputReference.ReplaceAllStringFunc(body, func(reference string) string {
		name := inputReference.FindStringSubmatch(reference)[1]
		if value, ok := given[name]; ok {
			return value
		}
		return declared.Spec.Inputs[name].Default
	})
}
