package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Grants is what the operator lets one project's code reach. The zero value grants nothing.
type Grants struct {
	// Projects are the globs that an entry of a grants file is for; none means all.
	Projects []string `yaml:"projects"`
	// NoSandbox runs engines as plain processes. Only a flag or a server setting sets it.
	NoSandbox bool `yaml:"-"`
	Network   bool `yaml:"network"`
	// Env names the variables of fleetdiff's environment that engines get too.
	Env []string `yaml:"env"`
	// Paths are files and folders outside the repository that engines may read.
	Paths []string `yaml:"paths"`
	// MemoryMiB bounds each process of an engine.
	MemoryMiB int `yaml:"memory_mib"`
	// Fetch are globs of the projects and URLs that submodules and a Puppetfile's modules may be fetched from.
	Fetch []string `yaml:"fetch"`
	// UsedBy makes the project a library, whose changes these fleets judge. Each is a PROJECT[:PATH].
	UsedBy []string `yaml:"used_by"`

	Puppet    PuppetGrants    `yaml:"puppet"`
	Salt      SaltGrants      `yaml:"salt"`
	Terraform TerraformGrants `yaml:"terraform"`
}

// GrantsFile is the operator's list of grants. The first entry that matches a project counts.
type GrantsFile []Grants

// LoadGrants reads a grants file; the empty path grants nothing.
func LoadGrants(path string) (GrantsFile, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the grants: %w", err)
	}
	file, err := parseGrants(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parseGrants(data []byte) (GrantsFile, error) {
	var file GrantsFile
	var written []map[string]any // tells a key without a value from no key
	if err := cmp.Or(decode(data, &file), decode(data, &written)); err != nil {
		return nil, err
	}
	for _, entry := range written {
		if projects, found := entry["projects"]; found && projects == nil {
			return nil, errNoProjects
		}
	}
	for _, grants := range file {
		if err := grants.validate(); err != nil {
			return nil, err
		}
	}
	return file, nil
}

var errNoProjects = errors.New("an entry has an empty list of projects; leave the key out to grant to all")

func (g Grants) validate() error {
	if g.Projects != nil && len(g.Projects) == 0 {
		return errNoProjects
	}
	for _, glob := range slices.Concat(g.Projects, g.Fetch) {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	for _, granted := range g.Paths {
		if !filepath.IsAbs(granted) {
			return fmt.Errorf("the granted path %q must be absolute", granted)
		}
	}
	for _, name := range g.Env {
		if strings.ContainsAny(name, "=$, ") { // the message must not repeat a value
			return errors.New("env must list only the names of variables, one in each item, such as [AWS_REGION]")
		}
	}
	if g.MemoryMiB < 0 {
		return errors.New("memory_mib must not be negative")
	}
	return g.validateUsedBy()
}

// For returns the grants of the named project.
func (f GrantsFile) For(project string) Grants {
	for _, grants := range f {
		if len(grants.Projects) == 0 || MatchAny(grants.Projects, project) {
			return grants
		}
	}
	return Grants{}
}

// MatchAny reports whether one of the globs is that of a project.
func MatchAny(globs []string, project string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, project) })
}

// Environment returns the granted variables that are set, as NAME=value.
func (g Grants) Environment() []string {
	var env []string
	for _, name := range g.Env {
		if text, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+text)
		}
	}
	return env
}
