package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Pattern matches a whole name. "*" stands for any text; nothing else is
// special, since addresses are full of brackets, dots and slashes.
type Pattern string

// UnmarshalYAML drops the curly quotes and odd spaces that a word processor or a web page leaves around
// a pattern. YAML takes them for a part of it, and a rule of the gate would then match nothing.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) error {
	var text string
	err := node.Decode(&text)
	if node.Style == 0 {
		text = strings.Trim(text, "“”„‘’\u00a0\u200b\u202f")
	}
	*p = Pattern(text)
	return err
}

// Match reports whether the pattern covers all of name.
func (p Pattern) Match(name string) bool {
	first, rest, wild := strings.Cut(string(p), "*")
	if !wild {
		return name == first
	}
	name, ok := strings.CutPrefix(name, first)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// MayMatchBelow reports whether the pattern could cover some name that starts with prefix.
func (p Pattern) MayMatchBelow(prefix string) bool {
	first, _, wild := strings.Cut(string(p), "*")
	return strings.HasPrefix(first, prefix) || wild && strings.HasPrefix(prefix, first)
}

// Patterns match a name if any of them does.
type Patterns []Pattern

// Match reports whether any pattern covers name.
func (ps Patterns) Match(name string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.Match(name) })
}

// Gate says what blocks a merge, beyond the defaults.
type Gate struct {
	// CommentOnly reports what would block, and lets the merge through.
	CommentOnly bool `yaml:"comment_only"`
	// Allow lifts defaults: broken, failing, unchecked, removed_root, delete, replace.
	Allow []string `yaml:"allow"`
	// Block adds to the defaults: unread, for a changed file that no target reads, and warning, for one that
	// the change adds.
	Block []string `yaml:"block"`
	// KnownFailing names targets that only warn while they fail with and without a change.
	KnownFailing Patterns `yaml:"known_failing"`
	// MaxFleetPercent is the largest share of the targets that may be affected.
	MaxFleetPercent *float64 `yaml:"max_fleet_percent"`
	// MaxTargetPercent is the largest share of one target that may change.
	MaxTargetPercent   *float64 `yaml:"max_target_percent"`
	ProtectedTargets   Patterns `yaml:"protected_targets"`
	ProtectedResources Patterns `yaml:"protected_resources"`
	// ProtectedRefreshes names what a change must not restart or run, such as Service[nginx].
	ProtectedRefreshes Patterns `yaml:"protected_refreshes"`
	// AuthorMayAccept lets a Maintainer accept their own change.
	AuthorMayAccept bool `yaml:"author_may_accept"`
}

var (
	allowable = []string{"broken", "failing", "unchecked", "removed_root", "delete", "replace"}
	blockable = []string{"unread", "warning"}
)

func (g Gate) validate() error {
	for _, name := range g.Allow {
		if !slices.Contains(allowable, name) {
			return fmt.Errorf("gate.allow: %q is not one of %s", name, strings.Join(allowable, ", "))
		}
	}
	for _, name := range g.Block {
		if !slices.Contains(blockable, name) {
			return fmt.Errorf("gate.block: %q is not one of %s", name, strings.Join(blockable, ", "))
		}
	}
	for _, limit := range []*float64{g.MaxFleetPercent, g.MaxTargetPercent} {
		if limit == nil || *limit >= 0 && *limit <= 100 {
			continue
		}
		return fmt.Errorf("gate: a percentage must be from 0 to 100, not %v", *limit)
	}
	return nil
}

// An Ignore leaves differences out of the report, which says so. It hides no deletion or replacement.
type Ignore struct {
	// Address is a resource or a pillar key.
	Address Pattern `yaml:"address"`
	// Parameter narrows the rule to some of a resource's parameters.
	Parameter Pattern `yaml:"parameter"`
}

func validateIgnores(rules []Ignore) error {
	if slices.Contains(rules, Ignore{}) {
		return errors.New("ignore: each entry needs an address, a parameter or both")
	}
	return nil
}

// Secrets adjusts which keys are taken to hold secrets.
type Secrets struct {
	// Keys are hidden as well as the secret-sounding ones.
	Keys Patterns `yaml:"keys"`
	// Show names secret-sounding keys that hold no secret.
	Show Patterns `yaml:"show"`
}
