package terraform_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

const (
	stateToken = "glpat-loopback-Only-0123456789"
	statesPath = "/api/v4/projects/7/terraform/state/"
)

// A site serves on loopback what GitLab does for Terraform: states, a module registry and git.
type site struct {
	*httptest.Server
	mu sync.Mutex
	// state returns a state by name. It is told how often that has been read.
	state func(name string, reads int) string
	reads map[string]int
}

func startSite(t *testing.T, modules string) (*site, diffing.Job) {
	t.Helper()
	s, routes := &site{reads: map[string]int{}}, http.NewServeMux()
	private := func(pattern string, serve http.HandlerFunc) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != stateToken &&
				r.Header.Get("Authorization") != "Bearer "+stateToken {
				w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			serve(w, r)
		})
	}
	routes.HandleFunc(statesPath, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a plan must only read, and sent %s %s", r.Method, r.URL)
	})
	private("GET "+statesPath+"{name}", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reads[r.PathValue("name")]++
		_, _ = io.WriteString(w, s.state(r.PathValue("name"), s.reads[r.PathValue("name")]))
	})
	routes.HandleFunc("/.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"modules.v1": "/api/v4/packages/terraform/modules/v1/"}`)
	})
	const module = "GET /api/v4/packages/terraform/modules/v1/ops/disk/local/"
	private(module+"versions", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "2.0.0"}]}]}`)
	})
	private(module+"{version}/download", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Terraform-Get", "git::"+s.URL+"/ops/disk.git?ref=v"+r.PathValue("version"))
		w.WriteHeader(http.StatusNoContent)
	})
	private("/ops/disk.git/",
		(&cgi.Handler{Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Root: "/ops/disk.git",
			Env: []string{"GIT_PROJECT_ROOT=" + modules, "GIT_HTTP_EXPORT_ALL=1"}}).ServeHTTP)
	s.Server = httptest.NewTLSServer(routes)
	t.Cleanup(s.Close)

	trust, host, job := t.TempDir(), strings.TrimPrefix(s.URL, "https://"), using(t, "tofu")
	testenv.Write(t, trust, testenv.Files{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))})
	job.Jobs, job.Grants.Network, job.Grants.Paths = 1, true, []string{trust}
	for name, text := range map[string]string{
		"SSL_CERT_FILE": filepath.Join(trust, "ca.pem"), "GIT_SSL_CAINFO": filepath.Join(trust, "ca.pem"),
		"TF_HTTP_USERNAME": "fleetdiff", "TF_HTTP_PASSWORD": stateToken,
		"TF_TOKEN_" + strings.ReplaceAll(host, ".", "_"): stateToken,
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.https://fleetdiff:" + stateToken + "@" + host + "/.insteadOf",
		"GIT_CONFIG_VALUE_0": s.URL + "/",
	} {
		t.Setenv(name, text)
		job.Grants.Env = append(job.Grants.Env, name)
	}
	job.Settings.Terraform.Roots = []config.TerraformRoot{{Path: "envs/*",
		BackendConfig: map[string]string{"address": s.URL + statesPath + "{dir_slug}"}}}
	return s, job
}

// diskState has one disk in a module, or with no module at the top.
func diskState(serial int, module, size string) string {
	return fmt.Sprintf(
		`{"version": 4, "terraform_version": "1.5.0", "serial": %d, "lineage": "x",
		  "outputs": {"size": {"value": %q, "type": "string"}},
	  "resources": [{"module": %q, "mode": "managed", "type": "terraform_data", "name": "disk",
	  "provider": "provider[\"terraform.io/builtin/terraform\"]",
	  "instances": [{"attributes": {"id": "1", "triggers_replace": {"value": %[2]q, "type": "string"}}}]}]}`, serial,
		size, module)
}

const httpBackend = "terraform {\n  backend \"http\" {}\n}\n"

func TestGitLabsStatesAndPrivateModules(t *testing.T) {
	testenv.Program(t, "terragrunt")
	disk := func(size string) testenv.Files { return testenv.Files{"main.tf": sizedDisk(size)} }
	modules := testenv.NewRepo(t, disk("large"))
	testenv.Git(t, modules, "tag", "v1.0.0")
	testenv.Git(t, modules, "tag", "v2.0.0", testenv.Commit(t, modules, "Shrink", disk("small")))
	s, job := startSite(t, modules)
	s.state = func(name string, _ int) string {
		return diskState(1, map[string]string{"envs-git": "module.m", "envs-registry": "module.m"}[name], "large")
	}
	call := func(source string) string {
		return httpBackend + "module \"m\" {\n" + source + "\n}\noutput \"size\" { value = module.m.size }\n"
	}
	files := testenv.Files{
		"envs/git/main.tf": call(`source = "git::` + s.URL + `/ops/disk.git?ref=v1.0.0"`),
		"envs/registry/main.tf": call(`source = "` + strings.TrimPrefix(s.URL, "https://") +
			"/ops/disk/local\"\nversion = \"1.0.0\""),
		"envs/reader/main.tf": httpBackend + `data "terraform_remote_state" "it" {
  backend = "http"
  config  = { address = "` + s.URL + statesPath + `envs-unit" }
}
resource "terraform_data" "disk" { triggers_replace = data.terraform_remote_state.it.outputs.size }`,
		"unit/terragrunt.hcl": `terraform { source = "git::` + s.URL + `/ops/disk.git?ref=v1.0.0" }
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "` + s.URL + statesPath + `envs-unit" }
}`,
	}
	repo, change := testenv.NewRepo(t, files), testenv.Files{}
	for name, code := range files {
		change[name] = strings.Replace(code, "1.0.0", "2.0.0", 1)
	}
	result := try(t, repo, job, change)
	same(t, "failures", result.Failures, []report.Failure{})
	same(t, "actions", caused(result), map[string]report.Action{"unit terraform_data.disk": report.Replace,
		"envs/reader terraform_data.disk":            report.Replace,
		"envs/git module.m.terraform_data.disk":      report.Replace,
		"envs/registry module.m.terraform_data.disk": report.Replace})

	const expired = "glpat-has-Expired-0123456789"
	t.Setenv("TF_HTTP_PASSWORD", expired)
	result = try(t, repo, job, replacing(files, "envs/git/main.tf", "1.0.0", "2.0.0"))
	same(t, "with a token that is refused", states(result), map[string]report.State{"envs/git": report.Unchecked})
	lacks(t, published(t, result), stateToken, expired)
}

func TestARootIsPlannedAgainIfItsStateMoved(t *testing.T) {
	s, job := startSite(t, "")
	code := httpBackend +
		"resource \"terraform_data\" \"disk\" { triggers_replace = \"large\" }\noutput \"size\" { value = \"large\" }\n"
	repo := testenv.NewRepo(t, testenv.Files{"envs/a/main.tf": code})
	s.state = func(string, int) string { return diskState(1, "", "large") }
	try(t, repo, job, testenv.Files{"envs/a/main.tf": code + "# only a comment\n"})
	onePlan := s.reads["envs-a"] / 2

	// Somebody applies another branch just after the first plan, which would look like this change's replacement.
	clear(s.reads)
	s.state = func(_ string, reads int) string {
		if reads <= onePlan {
			return diskState(1, "", "large")
		}
		return diskState(2, "", "small")
	}
	result := diff(t, repo, "change", job)
	same(t, "after one apply", [2]any{result.Targets[0].State, result.Targets[0].Pending}, [2]any{report.Unchanged, 1})

	s.state = func(_ string, reads int) string { return diskState(reads, "", "large") }
	result = diff(t, repo, "change", job)
	same(t, "during an apply", result.Targets[0].State, report.Unchecked)
	holds(t, printed(result), "an apply is probably running")
}
