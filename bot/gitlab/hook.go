package gitlab

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/bot/forge"
)

const signatureWindow = 5 * time.Minute

// signingKey returns the key of a signing token, or nil for a plain secret token.
func signingKey(secret string) ([]byte, error) {
	encoded, signs := strings.CutPrefix(secret, "whsec_")
	if !signs {
		return nil, nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("FLEETDIFF_GITLAB_WEBHOOK_SECRET starts like a signing token (whsec_), " +
			"but the rest is not base64")
	}
	return key, nil
}

func (c *Client) authentic(header http.Header, body []byte, now time.Time) bool {
	if token := header.Get("X-Gitlab-Token"); token != "" {
		given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(c.settings.WebhookSecret))
		if hmac.Equal(given[:], wanted[:]) {
			return true
		}
	}
	// An external status check signs its calls in a way of its own, with its shared secret.
	if signature, err := hex.DecodeString(header.Get("X-Gitlab-Signature")); err == nil &&
		c.settings.WebhookSecret != "" {
		mac := hmac.New(sha256.New, []byte(c.settings.WebhookSecret))
		mac.Write(body)
		if hmac.Equal(signature, mac.Sum(nil)) {
			return true
		}
	}
	stamp := header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if c.signingKey == nil || err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > signatureWindow {
		return false
	}
	mac := hmac.New(sha256.New, c.signingKey)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + stamp + "."))
	mac.Write(body)
	wanted := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	for signature := range strings.FieldsSeq(header.Get("Webhook-Signature")) {
		if hmac.Equal([]byte(signature), []byte(wanted)) {
			return true
		}
	}
	return false
}

// A payload is the little that is read of a webhook: only what names a merge request, branch or commit.
type payload struct {
	Kind    string `json:"object_kind"`
	Ref     string `json:"ref"`
	Project struct {
		Path string `json:"path_with_namespace"`
	} `json:"project"`
	Attributes struct {
		IID      int    `json:"iid"`
		AuthorID int64  `json:"author_id"`
		On       string `json:"noteable_type"`
		SHA      string `json:"sha"`
	} `json:"object_attributes"`
	MergeRequest struct {
		IID int `json:"iid"`
	} `json:"merge_request"`
}

// Hook reads a webhook. Kinds that are of no use give no events.
func (c *Client) Hook(header http.Header, body []byte) ([]forge.Event, error) {
	if !c.authentic(header, body, time.Now()) {
		return nil, forge.ErrUnauthorized
	}
	var hook payload
	if err := json.Unmarshal(body, &hook, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("the body is not a GitLab webhook: %w", err)
	}
	event := forge.Event{ID: forge.ID{Project: hook.Project.Path}}
	switch hook.Kind {
	case "merge_request":
		event.Number = hook.Attributes.IID
	case "note":
		self := c.self.Load()
		if hook.Attributes.On == "MergeRequest" && (self == 0 || hook.Attributes.AuthorID != self) {
			event.Number = hook.MergeRequest.IID
		}
	case "pipeline":
		event.Number, event.Commit = hook.MergeRequest.IID, hook.Attributes.SHA
	case "push":
		if branch, ok := strings.CutPrefix(hook.Ref, "refs/heads/"); ok {
			event.Branch = branch
		}
	}
	if event.Project == "" || event == (forge.Event{ID: forge.ID{Project: event.Project}}) {
		return nil, nil
	}
	return []forge.Event{event}, nil
}

// Watch returns at once: GitLab has no event stream.
func (c *Client) Watch(context.Context, func(forge.Event)) error { return nil }
