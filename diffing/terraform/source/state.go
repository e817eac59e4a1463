package source

import (
	"cmp"
	"path"
	"regexp"

	"fleetdiff/internal/value"
)

const DefaultWorkspace = "default"

// stateLayouts say where each backend keeps the default workspace's state, and that of
// another. {KEY=TEXT} stands for a setting of the backend, or for TEXT if that is not set.
var stateLayouts = map[string][2]string{
	"local": {"{path=terraform.tfstate}", "{workspace_dir=terraform.tfstate.d}/{workspace}/terraform.tfstate"},
	"s3":    {"{bucket}/{key}", "{bucket}/{workspace_key_prefix=env:}/{workspace}/{key}"},
	"gcs":   {"{bucket}/{prefix}/default", "{bucket}/{prefix}/{workspace}"},
	"azurerm": {"{storage_account_name}/{container_name}/{key}",
		"{storage_account_name}/{container_name}/{key}env:{workspace}"},
	"http":       {"{address}", "{address}"},
	"consul":     {"{path}", "{path}-env:{workspace}"},
	"kubernetes": {"{namespace=default}/{secret_suffix}/default", "{namespace=default}/{secret_suffix}/{workspace}"},
	"pg": {"{conn_str}/{schema_name=terraform_remote_state}/default",
		"{conn_str}/{schema_name=terraform_remote_state}/{workspace}"},
	"oss": {"{bucket}/{prefix=env:}/{key=terraform.tfstate}",
		"{bucket}/{prefix=env:}/{workspace}/{key=terraform.tfstate}"},
	"cos": {"{bucket}/{prefix}/{key=terraform.tfstate}", "{bucket}/{prefix}/{workspace}/{key=terraform.tfstate}"},
	"oci": {"{namespace}/{bucket}/{key=terraform.tfstate}",
		"{namespace}/{bucket}/{workspace_key_prefix=tf-state-env}/{workspace}/{key=terraform.tfstate}"},
}

var layoutField = regexp.MustCompile(`\{(\w+)(?:=([^}]*))?\}`)

// layoutOf returns a backend's layout for a workspace. Filled in and made absolute, it is the address of a state.
func layoutOf(backend, workspace string) string {
	layout := stateLayouts[backend][1]
	if workspace == DefaultWorkspace {
		layout = stateLayouts[backend][0]
	}
	if backend == "local" {
		return layout
	}
	return "/" + backend + ":/" + layout
}

// StateAddress reads the record that init leaves of a root's backend. dir is where the program ran.
func StateAddress(record []byte, dir, workspace string) string {
	parsed, _ := value.FromJSON(record) // a root with no backend has no record
	backend, workspace := cmp.Or(parsed.Get("backend", "type").Str(), "local"), cmp.Or(workspace, DefaultWorkspace)
	if _, known := stateLayouts[backend]; !known {
		return ""
	}
	address := layoutField.ReplaceAllStringFunc(layoutOf(backend, workspace), func(field string) string {
		match := layoutField.FindStringSubmatch(field)
		if match[1] == "workspace" {
			return workspace
		}
		if setting := parsed.Get("backend", "config", match[1]); setting.Is(value.String) && setting.Text != "" {
			return setting.Text
		}
		return match[2]
	})
	if path.IsAbs(address) {
		return path.Clean(address)
	}
	return path.Join(dir, address)
}
