package forge

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// In a description, the line may be an item of a list, or have its label in bold.
	dependsOnLine = regexp.MustCompile(`(?im)^[ \t*_+-]*depends-on[*_]*:[*_]*(.*)$`)
	markdownLink  = regexp.MustCompile(`\[[^\]]*\]\(([^)\s]+)\)`)
	// plainReference is one that cannot be a word of a remark: an address, project!12 or a Change-Id.
	plainReference = regexp.MustCompile(`://|!\d+$|^I[0-9a-f]{40}$`)
	number         = regexp.MustCompile(`^\d+$`)
)

// DependsOn returns what the Depends-On lines of a commit message or description name, each once.
func DependsOn(text string) (references []string) {
	for _, line := range dependsOnLine.FindAllStringSubmatch(text, -1) {
		list := strings.ReplaceAll(markdownLink.ReplaceAllString(line[1], "$1"), ",", " ")
		inRemark := false
		for i, word := range strings.Fields(list) {
			inRemark = inRemark || strings.HasPrefix(word, "(")
			word = strings.Trim(word, "<>()`*.;+") // GitLab spells out a reference that ends in +
			isReference := i == 0 || plainReference.MatchString(word) || !inRemark && number.MatchString(word)
			inRemark = inRemark || !isReference && word != "and"
			if isReference && word != "" && !slices.Contains(references, word) {
				references = append(references, word)
			}
		}
	}
	return references
}
