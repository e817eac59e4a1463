package gerrit

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/bot/forge"
)

// An event has the fields in which the stream and the webhooks plugin agree.
type event struct {
	Type   string `json:"type"`
	Change struct {
		Project string `json:"project"`
		Branch  string `json:"branch"`
		// Old servers send it as a string.
		Number jsontext.Value `json:"number"`
	} `json:"change"`
	Author     account     `json:"author"`
	Submitter  account     `json:"submitter"`
	RefUpdate  refUpdate   `json:"refUpdate"`
	RefUpdates []refUpdate `json:"refUpdates"`
}

type refUpdate struct {
	Project string `json:"project"`
	RefName string `json:"refName"`
}

// A change's meta ref is the only sign that it was moved to another branch.
var metaRef = regexp.MustCompile(`^refs/changes/\d\d/(\d+)/meta$`)

// Hook reads a post of the webhooks plugin. The plugin cannot authenticate, so
// anybody may have sent it; all that it can do is have a change reconciled.
func (c *Client) Hook(_ http.Header, body []byte) ([]forge.Event, error) {
	var e event
	if err := json.Unmarshal(body, &e, anyText); err != nil {
		return nil, fmt.Errorf("reading a Gerrit event: %w", err)
	}
	return e.hints(c.settings.User), nil
}

// hints names the changes and branches that may differ. Duplicates are harmless, and are kept.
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
		change(e.Change.Project, strings.Trim(string(e.Change.Number), `"`))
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
