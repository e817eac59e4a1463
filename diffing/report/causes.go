package report

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Cause is a place that the change edits.
type Cause struct {
	File string `json:"file" redact:"name"`
	// Line is 0 if only the file is known.
	Line int `json:"line,omitempty"`
	// Removed is set if the line is gone, so that Line counts in the base.
	Removed bool `json:"removed,omitempty"`
	// Commit brought the line to the branch, or took code out of File. It is set for a branch as it stands.
	Commit string `json:"commit,omitempty" redact:"name"`
	// Repository is set if the file is in another one than the change, such as a submodule. URL then links to the line.
	Repository string `json:"repository,omitempty" redact:"name"`
	URL        string `json:"url,omitempty" redact:"name"`
}

// SortCauses orders causes by place, with removed lines last, and drops repeats.
func SortCauses(causes []Cause) []Cause {
	slices.SortFunc(causes, func(a, b Cause) int {
		switch {
		case a.Removed == b.Removed:
			return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
				strings.Compare(a.Repository, b.Repository), strings.Compare(a.URL, b.URL))
		case a.Removed:
			return 1
		}
		return -1
	})
	return slices.Compact(causes)
}

// JoinCauses returns the causes of both lists, and changes neither.
func JoinCauses(a, b []Cause) []Cause {
	if slices.Equal(a, b) {
		return a
	}
	return SortCauses(slices.Concat(a, b))
}

// LineURL fills in a pattern such as Change.FileURL.
func LineURL(pattern, commit, file string, line int) string {
	segments := strings.Split(file, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.NewReplacer("{commit}", url.PathEscape(commit), "{path}", strings.Join(segments, "/"),
		"{line}", strconv.Itoa(max(line, 1))).Replace(pattern)
}
