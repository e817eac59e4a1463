package gerritfake

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

type reviewInput struct {
	Message  string               `json:"message"`
	Tag      string               `json:"tag"`
	Labels   map[string]int       `json:"labels"`
	Comments map[string][]Comment `json:"comments"`

	Notify             string `json:"notify"`
	IgnoreAttentionSet bool   `json:"ignore_automatic_attention_set_rules"`
}

func (s *Server) postReview(r *http.Request, c *change, set *patchSet) (any, *refusal) {
	var input reviewInput
	// Gerrit ignores unknown fields, robot_comments among them, and so hides a mistake.
	if err := json.UnmarshalRead(r.Body, &input, json.RejectUnknownMembers(true)); err != nil {
		s.t.Errorf("a review that Gerrit would not fully understand: %v", err)
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	for name, value := range input.Labels {
		switch {
		case !strings.EqualFold(name, Label) || value != 0 && !slices.Contains(s.config.Values, value):
			delete(input.Labels, name)
		case value != 0 && !slices.Contains(s.config.Permitted, value):
			return nil, refuse(http.StatusForbidden, "Applying label %q: %d is restricted", name, value)
		case c.status != "NEW" && value != set.votes[Bot]:
			return nil, refuse(http.StatusConflict, "change is closed")
		}
	}
	sizes := []int{length(input.Message)}
	for path, comments := range input.Comments {
		if path != patchSetLevel && !slices.Contains(set.files, path) {
			return nil, refuse(http.StatusBadRequest, "file %s not found in revision %d,%d", path, c.number, set.number)
		}
		for _, comment := range comments {
			sizes = append(sizes, length(comment.Text+path+input.Tag))
			if comment.InReplyTo != "" &&
				!slices.ContainsFunc(c.comments, func(old Comment) bool { return old.ID == comment.InReplyTo }) {
				return nil, refuse(http.StatusBadRequest, "Invalid inReplyTo, comment %s not found", comment.InReplyTo)
			}
		}
	}
	if size := slices.Max(sizes); size > s.config.CommentSizeLimit {
		return nil, refuse(http.StatusBadRequest,
			"One or more comments were rejected in validation: Comment size exceeds limit (%d > %d)", size,
			s.config.CommentSizeLimit)
	}
	if len(c.messages) >= s.config.MaxUpdates {
		return nil, refuse(http.StatusConflict, "Change %d may not exceed %d updates.", c.number, s.config.MaxUpdates)
	}
	before := len(c.messages)
	s.review(c, set, Bot, input)
	if len(c.messages) > before && input.Notify != "NONE" {
		c.mails++
	}
	return object{"labels": input.Labels}, nil
}

func length(text string) int { return len(utf16.Encode([]rune(text))) }

func (s *Server) review(c *change, set *patchSet, user string, input reviewInput) {
	heading := fmt.Sprintf("Patch Set %d:", set.number)
	parts := []string{heading}
	for _, value := range input.Labels {
		if value == 0 && set.votes[user] != 0 {
			parts[0] += " -" + Label
		} else if value != set.votes[user] {
			parts[0] += fmt.Sprintf(" %s%+d", Label, value)
		}
		set.votes[user] = value
	}
	before := len(c.comments)
	for _, path := range slices.Sorted(maps.Keys(input.Comments)) {
		for _, comment := range input.Comments[path] {
			comment.ID, comment.Path, comment.PatchSet = s.newID(), path, set.number
			comment.Author, comment.Updated, comment.Tag = s.account(user), now(), input.Tag
			comment.Text = strings.TrimSpace(comment.Text)
			c.comments = append(c.comments, comment)
		}
	}
	if added := len(c.comments) - before; added == 1 {
		parts = append(parts, "(1 comment)")
	} else if added > 1 {
		parts = append(parts, fmt.Sprintf("(%d comments)", added))
	}
	if message := strings.TrimSpace(input.Message); message != "" {
		parts = append(parts, message)
	}
	text := strings.Join(parts, "\n\n")
	if text == heading {
		return
	}
	s.log(c, set, user, text, input.Tag)
	for i := before; i < len(c.comments); i++ {
		c.comments[i].Updated = c.updated // a review has one time
	}
	if reply := input.Comments[patchSetLevel]; len(reply) > 0 {
		text = heading + "\n\n" + reply[0].Text
	}
	s.emitChange("comment-added", c, set, object{"author": person(s.account(user)), "comment": text,
		"approvals": []object{{"type": Label, "value": fmt.Sprint(set.votes[user])}}})
}
