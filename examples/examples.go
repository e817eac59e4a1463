// Package examples holds the repositories that `fleetdiff demo` runs, each with a change.
package examples

import "embed"

// Files has the folders that All names.
//
//go:embed reclass/main reclass/change terraform/main terraform/change all:puppet all:salt all:ansible changes
var Files embed.FS

// An Example is a repository, and the files that a change to it edits or adds.
type Example struct {
	Name string
	// Base and Change are folders of Files, and Subject is the change's commit message.
	Base, Change, Subject string
}

// All are the examples. The first needs no program but git.
var All = []Example{
	{"reclass", "reclass/main", "reclass/change", "Add a web host, archive the databases and rotate their password"},
	{"puppet", "puppet", "changes/puppet", "Drain web03, try a longer keepalive and drop stunnel"},
	{"salt", "salt", "changes/salt", "Give nginx more workers and limit the databases' connections"},
	{"terraform", "terraform/main", "terraform/change", "Upgrade the kernel and grow the staging disk"},
	{"ansible", "ansible", "changes/ansible", "Give nginx more workers and rotate the database password"},
}
