package source

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/internal/input"
)

// The names of the two programs.
const (
	Tofu      = "tofu"
	Terraform = "terraform"
)

// A Requirement is what one file asks of the program's version.
type Requirement struct {
	File, Text string
	// Program is the one that it speaks of, if not both.
	Program string
	// pins is set for a version manager's file, which also says which program the site uses.
	pins bool
}

// Requirements are all that a root asks.
type Requirements []Requirement

const toolVersions = ".tool-versions"

// versionFiles are those of tfenv, tofuenv, tenv, asdf and mise, with the program that each is for.
var versionFiles = []struct{ name, program, tool string }{
	{".opentofu-version", Tofu, ""}, {".terraform-version", Terraform, ""},
	{toolVersions, Tofu, "opentofu"}, {toolVersions, Terraform, "terraform"},
}

// Requirements returns what the root's code and version files ask of the program.
func (r *Root) Requirements() Requirements {
	c := r.code
	needs := c.pins(r.Dir)
	if r.Unit != nil && r.Unit.Versions != "" {
		needs = append(needs, Requirement{File: r.Dir, Text: r.Unit.Versions})
	}
	for _, m := range c.reach(r.module) {
		for _, file := range m.files {
			need := Requirement{File: file.Path}
			if isForTofu(file.Path) {
				need.Program = Tofu
			} else if c.Tree.Has(strings.TrimSuffix(file.Path, ".tf") + ".tofu") {
				need.Program = Terraform
			}
			for _, block := range file.Body.Blocks {
				if required := block.Body.Attributes["required_version"]; required != nil && block.Type == "terraform" {
					need.Text, _ = syntax.LiteralText(required.Expr)
					needs = append(needs, need)
				}
			}
		}
	}
	return needs
}

// pins reads the version files of the nearest folder that has any.
func (c *Codebase) pins(rootDir string) (pins Requirements) {
	for _, dir := range foldersUp(rootDir) {
		for _, kind := range versionFiles {
			name := path.Join(dir, kind.name)
			text := c.pinIn(name, kind.tool)
			if text != "" && !pins.pin(kind.program) {
				pins = append(pins, Requirement{File: name, Text: text, Program: kind.program, pins: true})
			}
		}
		if len(pins) > 0 {
			break
		}
	}
	return pins
}

// pinIn returns the version in a file. If that lists several tools, tool is the one that is wanted.
func (c *Codebase) pinIn(file, tool string) string {
	data, _ := c.Tree.ReadFile(file) // most are not there
	data, _ = input.Text(data)
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case tool == "" && len(words) > 0:
			return strings.Join(words, " ")
		case len(words) > 1 && words[0] == tool:
			return words[1]
		}
	}
	return ""
}

// pin reports whether a version file speaks of a program.
func (all Requirements) pin(program string) bool {
	return slices.ContainsFunc(all, func(need Requirement) bool { return need.pins && need.Program == program })
}

// UnmetBy returns a requirement that a release does not meet. insisted is set if the settings name the program.
func (all Requirements) UnmetBy(program string, release *version.Version, insisted bool) *Requirement {
	for _, need := range all {
		applies := need.Program == "" || need.Program == program
		if applies && !need.allows(release.Core()) || need.pins && !all.pin(program) && !insisted {
			return &need
		}
	}
	return nil
}

var minorRelease = regexp.MustCompile(`^v?\d+\.\d+$`)

// allows takes text that names no versions, such as "latest" or "min-required", for any.
func (need Requirement) allows(v *version.Version) bool {
	if pattern, found := strings.CutPrefix(need.Text, "latest:"); found {
		matches, err := regexp.MatchString(pattern, v.String())
		return matches || err != nil
	}
	if need.pins && minorRelease.MatchString(need.Text) {
		need.Text = "~> " + need.Text + ".0"
	}
	constraints, err := version.NewConstraint(need.Text)
	return err != nil || constraints.Check(v)
}

// PreferredProgram returns the program that a root's files were written for, if they tell.
func (r *Root) PreferredProgram() string {
	c := r.code
	if r.Unit != nil && r.Unit.Program != "" {
		return r.Unit.Program
	}
	for _, m := range c.reach(r.module) {
		if slices.ContainsFunc(m.files, func(file syntax.File) bool { return isForTofu(file.Path) }) {
			return Tofu
		}
	}
	lock, err := c.Tree.ReadFile(path.Join(r.Dir, lockFile))
	if err == nil && bytes.Contains(lock, []byte(`provider "registry.terraform.io/`)) {
		return Terraform
	}
	return ""
}

func isForTofu(name string) bool { return path.Ext(strings.TrimSuffix(name, ".json")) == ".tofu" }
