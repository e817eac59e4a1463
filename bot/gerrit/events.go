package gerrit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
)

// An event has the fields in which the stream and the webhooks plugin agree.
type event struct {
	Type   string
	Change struct {
		Project, Branch string
		// Old servers send it as a string.
		Number json.Number
	}
	Author, Submitter struct{ Username string }
	RefUpdate         refUpdate
	RefUpdates        []refUpdate
}

type refUpdate struct{ Project, RefName string }

// A change's meta ref is the only sign that it was moved to another branch.
var metaRef = regexp.MustCompile(`^refs/changes/\d\d/(\d+)/meta$`)

// Hook reads a post of the webhooks plugin. The plugin cannot authenticate, so
// anybody may have sent it; all that it can do is make the bot look.
func (c *Client) Hook(_ http.Header, body []byte) ([]forge.Event, error) {
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return nil, fmt.Errorf("reading a Gerrit event: %w", err)
	}
	return e.hints(c.settings.User), nil
}

// hints says where to look. Nothing is dropped as a duplicate: looking twice is harmless.
func (e *event) hints(bot string) []forge.Event {
	var hints []forge.Event
	change := func(project, digits string) {
		if number, err := strconv.ParseInt(digits, 10, 32); err == nil && number > 0 && project != "" {
			hints = append(hints, forge.Event{ID: forge.ID{Project: project, Number: int(number)}})
		}
	}
	branch := func(project, name string) {
		if project != "" && name != "" {
			hints = append(hints, forge.Event{ID: forge.ID{Project: project}, Branch: name})
		}
	}
	if e.Author.Username != bot {
		change(e.Change.Project, e.Change.Number.String())
	}
	if e.Type == "change-merged" {
		branch(e.Change.Project, e.Change.Branch)
	}
	for _, update := range append(e.RefUpdates, e.RefUpdate) {
		if name, ok := strings.CutPrefix(update.RefName, "refs/heads/"); ok {
			branch(update.Project, name)
		} else if meta := metaRef.FindStringSubmatch(update.RefName); meta != nil && e.Submitter.Username != bot {
			change(update.Project, meta[1])
		}
	}
	return hints
}
