// Package gitsource reads the source of a Terraform module or Terragrunt unit that comes from git.
package gitsource

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

// Start is a regular expression for how such a source begins.
const Start = `(?:git::|git@|ssh://|https?://|(?:github\.com|gitlab\.com|bitbucket\.org)/)`

var starts = regexp.MustCompile("^" + Start)

// A Source is a folder of a repository at a ref.
type Source struct {
	URL, Dir, Ref string
	// HasDir is set if the text goes on to a folder, even one whose name it leaves out.
	HasDir bool
	// Query is the text's options, with their question mark.
	Query string
}

// Parse reads a source, or the start of one. It reports false for a path, a registry's address and the like.
func Parse(text string) (s Source, isGit bool) {
	if !starts.MatchString(text) {
		return s, false
	}
	text, query, hasQuery := strings.Cut(strings.TrimPrefix(text, "git::"), "?")
	if hasQuery {
		options, _ := url.ParseQuery(query) // which keeps what it can read
		s.Query, s.Ref = "?"+query, options.Get("ref")
	}
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		rest = text
	}
	s.URL, s.Dir, s.HasDir = strings.Cut(rest, "//")
	switch {
	case hasScheme:
		s.URL = scheme + "://" + s.URL
	case !strings.Contains(s.URL, ":"):
		// One slash is enough before the folder, except on GitLab, whose groups nest.
		if parts := strings.SplitN(s.URL, "/", 4); len(parts) == 4 && parts[0] != "gitlab.com" {
			s.URL, s.Dir, s.HasDir = strings.Join(parts[:3], "/"), path.Join(parts[3], s.Dir), true
		}
		s.URL = "https://" + s.URL
	}
	return s, true
}

// Name returns the last name in the repository's URL.
func (s Source) Name() string {
	name := strings.TrimSuffix(strings.TrimRight(s.URL, "/"), ".git")
	return name[strings.LastIndexAny(name, "/:")+1:]
}
