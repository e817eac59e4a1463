package gerrit

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const maxAncestorsNamed = 10

// chainNotes tells the reader which other changes the result includes. Merging
// a change brings its unmerged ancestors along, so they are judged with it.
func (c *Client) chainNotes(ctx context.Context, v *view) ([]string, error) {
	related, err := c.api.related(ctx, v.id(), v.CurrentRevision)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, ancestor := range unmergedAncestors(related, v.CurrentRevision) {
		name := fmt.Sprintf("change %d", ancestor.Number)
		if ancestor.Status == "ABANDONED" {
			name += " (abandoned)"
		} else if ancestor.PatchSet != ancestor.CurrentPatchSet {
			name += fmt.Sprintf(" (its outdated patch set %d)", ancestor.PatchSet)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	if more := len(names) - maxAncestorsNamed; more > 0 {
		names = append(names[:maxAncestorsNamed], fmt.Sprintf("%d more", more))
	}
	text := "This includes the effect of what the change is stacked on: " + strings.Join(names, ", ") + "."
	if v.SubmitType == "CHERRY_PICK" {
		text += " This project submits by cherry-pick, so submit in order: on its own, " +
			"this change may do something else."
	}
	return []string{text}, nil
}

// unmergedAncestors returns the nearest first. The related changes also hold descendants and their relatives.
func unmergedAncestors(related []relatedChange, commit string) []relatedChange {
	byCommit := map[string]relatedChange{}
	for _, change := range related {
		byCommit[change.Commit.ID] = change
	}
	queue := []relatedChange{byCommit[commit]}
	for i := 0; i < len(queue); i++ {
		for _, parent := range queue[i].Commit.Parents {
			if change, ok := byCommit[parent.ID]; ok && change.Status != "MERGED" {
				delete(byCommit, parent.ID)
				queue = append(queue, change)
			}
		}
	}
	return slices.Delete(queue, 0, 1)
}
