package terraform_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// startS3 serves the objects of the bucket "states", and returns the settings that keep a backend to that server.
func startS3(t *testing.T, objects map[string]string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wanted := strings.Trim(strings.TrimPrefix(r.URL.Path, "/states"), "/")
		if wanted != "" && objects[wanted] == "" {
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
			return
		}
		listing := ""
		for key := range objects {
			if strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
				listing += "<Contents><Key>" + key + "</Key></Contents>"
			}
		}
		_, _ = io.WriteString(w, cmp.Or(objects[wanted], "<ListBucketResult>"+listing+"</ListBucketResult>"))
	}))
	t.Cleanup(server.Close)
	return `
  bucket                      = "states"
  region                      = "us-east-1"
  endpoints                   = { s3 = "` + server.URL + `" }
  access_key                  = "test"
  secret_key                  = "test"
  use_path_style              = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
`
}

func TestAnOutputReachesItsReaderThroughS3(t *testing.T) {
	state := diskState(1, "", "large")
	s3 := startS3(t, map[string]string{"eu/net": state}) + "key = \"net\"\nworkspace_key_prefix = \"\"\n"
	files := testenv.Files{
		"net/main.tf": "terraform {\nbackend \"s3\" {" + s3 + "}\n}\n" + `output "size" { value = "large" }
resource "terraform_data" "disk" { triggers_replace = "large" }`,
		"app/terraform.tfstate": state,
		"app/main.tf": `data "terraform_remote_state" "net" {
  backend   = "s3"
  workspace = "eu"
  config    = {` + s3 + `}
}
resource "terraform_data" "disk" { triggers_replace = data.terraform_remote_state.net.outputs.size }`,
	}
	repo := testenv.NewRepo(t, files)
	for _, program := range programs[:testenv.Size(1, 2)] {
		job := using(t, program)
		job.Grants.Network = true
		job.Settings.Terraform.Roots = []config.TerraformRoot{{Path: "net", Workspaces: []string{"eu"}}}
		result := try(t, repo, job, replacing(files, "net/main.tf", "large", "small"))
		same(t, "failures", result.Failures, []report.Failure{})
		same(t, "actions", caused(result), map[string]report.Action{"app terraform_data.disk": report.Replace})
	}
}
