// Package backend gives each state an address, by which the root that writes it and the roots that read it meet.
//
// An address names no endpoint, region or credentials, since writer and reader often spell those differently.
package backend

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"fleetdiff/internal/value"
)

// DefaultWorkspace is the one that a root has unless it is told otherwise.
const DefaultWorkspace = "default"

// Any stands for what is not known in a pattern of addresses.
const Any = "\x03"

// A layout says where a backend keeps the state of the default workspace, and that of another.
// {KEY$VARIABLE=TEXT} stands for a setting, or else for a variable of the environment, or else for TEXT.
type layout struct {
	main, other string
	// noise is a regular expression for what does not tell states apart.
	noise string
}

const (
	schemeAndLogin = `\w+://([^/]*@)?`
	pgSchema       = "/pg/{schema_name$PG_SCHEMA_NAME=terraform_remote_state}/{table_name$PG_TABLE_NAME=states}"
	kubernetes     = "/kubernetes/{namespace$KUBE_NAMESPACE=default}/{secret_suffix}"
)

var layouts = map[string]layout{
	"azurerm": {
		main:  "/azurerm/{storage_account_name}/{container_name}/{key}",
		other: "/azurerm/{storage_account_name}/{container_name}/{key}env:{workspace}",
	},
	"cloud": { // its states are those that the remote backend reads
		main:  "/remote/{organization$TF_CLOUD_ORGANIZATION}/{workspaces.name}",
		other: "/remote/{organization$TF_CLOUD_ORGANIZATION}/{workspace}",
	},
	"consul": {main: "/consul/{path}", other: "/consul/{path}-env:{workspace}"},
	"cos": {
		main:  "/cos/{bucket}/{prefix}/{key=terraform.tfstate}",
		other: "/cos/{bucket}/{prefix}/{workspace}/{key=terraform.tfstate}",
	},
	"gcs":        {main: "/gcs/{bucket}/{prefix}/default", other: "/gcs/{bucket}/{prefix}/{workspace}"},
	"http":       {main: "/http/{address$TF_HTTP_ADDRESS}", noise: schemeAndLogin}, // it has no workspaces
	"kubernetes": {main: kubernetes + "/default", other: kubernetes + "/{workspace}"},
	"local": {
		main:  "{path=terraform.tfstate}",
		other: "{workspace_dir=terraform.tfstate.d}/{workspace}/terraform.tfstate",
	},
	"oci": {
		main:  "/oci/{namespace}/{bucket}/{key=terraform.tfstate}",
		other: "/oci/{namespace}/{bucket}/{workspace_key_prefix=tf-state-env}/{workspace}/{key=terraform.tfstate}",
	},
	"oss": {
		main:  "/oss/{bucket}/{prefix=env:}/{key=terraform.tfstate}",
		other: "/oss/{bucket}/{prefix=env:}/{workspace}/{key=terraform.tfstate}",
	},
	"pg": {
		main:  pgSchema + "/default/{conn_str$PG_CONN_STR}",
		other: pgSchema + "/{workspace}/{conn_str$PG_CONN_STR}",
		noise: schemeAndLogin + `|\?.*`,
	},
	"remote": {
		main:  "/remote/{organization}/{workspaces.name}",
		other: "/remote/{organization}/{workspaces.prefix}{workspace}",
	},
	"s3": {main: "/s3/{bucket}/{key}", other: "/s3/{bucket}/{workspace_key_prefix=env:}/{workspace}/{key}"},
}

// Env holds the variables that plans get, as NAME=VALUE.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, variable := range e {
		if text, found := strings.CutPrefix(variable, name+"="); found {
			return text
		}
	}
	return ""
}

// A Part of an address is the backend's setting at Keys. If there are none, or it is not set, it is Text.
type Part struct {
	Keys []string
	Text string
}

var layoutPart = regexp.MustCompile(`\{([\w.]+)(?:\$(\w+))?(?:=([^}]*))?\}|[^{]+`)

// Parts returns those of a workspace's address in a backend, or none for a backend that is not known.
func Parts(backend, workspace string, env Env) (parts []Part) {
	written := layouts[backend].main
	if workspace != DefaultWorkspace {
		written = cmp.Or(layouts[backend].other, written)
	}
	for _, match := range layoutPart.FindAllStringSubmatch(written, -1) {
		switch key, variable, fallback := match[1], match[2], match[3]; key {
		case "":
			parts = append(parts, Part{Text: match[0]})
		case "workspace":
			parts = append(parts, Part{Text: workspace})
		default:
			parts = append(parts, Part{Keys: strings.Split(key, "."), Text: cmp.Or(env.Get(variable), fallback)})
		}
	}
	return parts
}

// Clean makes an address, or a pattern, of the joined parts. dir is where the program runs.
func Clean(backend, joined, dir string) string {
	if noise := layouts[backend].noise; noise != "" {
		joined = regexp.MustCompile(noise).ReplaceAllString(joined, "")
	}
	last := strings.LastIndex(joined, Any)
	switch {
	case last >= 0 && backend == "local": // what is not known may climb out of any folder
		return Any + path.Clean("/" + joined[last+1:])[1:]
	case path.IsAbs(joined):
		return path.Clean(joined)
	}
	return path.Join(dir, joined)
}

// Address reads the record that init leaves of a root's backend. It is empty for a backend that is not known.
func Address(record []byte, dir, workspace string, env Env) string {
	parsed, _ := value.FromJSON(record) // a root with no backend has no record
	backend, joined := cmp.Or(parsed.Get("backend", "type").Str(), "local"), ""
	if _, known := layouts[backend]; !known {
		return ""
	}
	for _, part := range Parts(backend, cmp.Or(workspace, DefaultWorkspace), env) {
		if setting := parsed.Get("backend", "config").Get(part.Keys...); setting.Is(value.String) {
			part.Text = setting.Text
		}
		joined += part.Text
	}
	return Clean(backend, joined, dir)
}

// wildcard takes the slashes beside it along, since it may stand for nothing.
var wildcard = regexp.MustCompile("/*" + Any + "/*")

// Matches reports whether an address fits a pattern.
func Matches(pattern, address string) bool {
	pieces := wildcard.Split(pattern, -1)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	matches, _ := regexp.MatchString("^"+strings.Join(pieces, ".*")+"$", address)
	return matches && address != ""
}
