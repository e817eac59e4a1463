package gitlab

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/testkit/testenv"
)

func hookClient(t testing.TB, secret string) *Client {
	t.Helper()
	unused := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(unused.Close)
	client, err := New(Settings{URL: unused.URL, Token: "token", WebhookSecret: secret}, unused.Client(), zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func recorded(t *testing.T, name string) []byte {
	t.Helper()
	body, err := os.ReadFile(testenv.Shared(t, "forges/payloads/gitlab/"+name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return body
}

var withToken = http.Header{"X-Gitlab-Token": {"secret"}}

func TestRecordedWebhooksBecomeEvents(t *testing.T) {
	client := hookClient(t, "secret")
	for name, want := range map[string]string{
		"note-create":   "[{{example-group/gitlab-test 1}  }]",
		"note-on-issue": "[]",
		"pipeline":      "[{{example-group/gitlab-test 1}  bcbb5ec396a2c0f828686f14fac9b80b780504f2}]",
		"push":          "[{{test/woodpecker 0} main }]",
	} {
		if events, err := client.Hook(withToken, recorded(t, name)); err != nil || fmt.Sprint(events) != want {
			t.Errorf("%s gave %v (%v), want %s", name, events, err, want)
		}
	}
	for name := range strings.FieldsSeq(
		`derived-mr-open-fork derived-mr-update-retarget derived-note-update mr-close mr-merge mr-open-subgroup
		mr-open mr-reopen mr-update-assignee mr-update-labels mr-update-mark-ready
		mr-update-push-2020 mr-update-push-2022 mr-update-retarget-2020
		mr-update-title-description note-subgroup-2018`) {
		if events, err := client.Hook(withToken, recorded(t, name)); err != nil || len(events) != 1 ||
			events[0].Number == 0 || !strings.Contains(events[0].Project, "/") {
			t.Errorf("%s gave %v (%v), want one merge request", name, events, err)
		}
	}
}

func TestSigningTokenIsDecoded(t *testing.T) {
	var vector map[string]string
	if err := json.Unmarshal(recorded(t, "derived-signature-vector"), &vector); err != nil {
		t.Fatal(err)
	}
	key, _ := hex.DecodeString(vector["key_hex"])
	client := hookClient(t, "whsec_"+base64.StdEncoding.EncodeToString(key))
	header := http.Header{"Webhook-Id": {vector["webhook-id"]}, "Webhook-Timestamp": {vector["webhook-timestamp"]},
		"Webhook-Signature": {"v1,b2xk " + vector["webhook-signature"]}}
	sent, body := time.Unix(1790000000, 0), []byte(vector["body"])
	if !client.authentic(header, body, sent.Add(time.Minute)) {
		t.Error("the right signature was refused")
	}
	if client.authentic(header, append(body, ' '), sent) || client.authentic(header, body, sent.Add(time.Hour)) {
		t.Error("another body, or an old signature, was believed")
	}
}

func TestWebhooksWithoutTheSecretAreRefused(t *testing.T) {
	for _, secret := range []string{"secret", ""} {
		for _, header := range []http.Header{{}, {"X-Gitlab-Token": {""}}, {"X-Gitlab-Token": {"secre"}},
			{"Webhook-Signature": {"v1,"}}} {
			if _, err := hookClient(t, secret).Hook(header, []byte("{}")); !errors.Is(err, forge.ErrUnauthorized) {
				t.Errorf("with the secret %q, %v gave %v", secret, header, err)
			}
		}
	}
}

func FuzzMarked(f *testing.F) {
	f.Add("/approve\n\r/close\n```\n/merge")
	f.Fuzz(func(t *testing.T, text string) {
		body := strings.TrimSpace(marked(text, summaryMark)) // as GitLab stores it
		if strings.Contains(body, "\r") || strings.Contains("\n"+body, "\n/") {
			t.Errorf("%q could run a quick action", body)
		}
	})
}

func TestAStatusChecksCallIsSignedWithTheSecret(t *testing.T) {
	// The key and text of test case 2 of RFC 4231.
	header := http.Header{"X-Gitlab-Signature": {"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"}}
	client, body := hookClient(t, "Jefe"), []byte("what do ya want for nothing?")
	if !client.authentic(header, body, time.Now()) || client.authentic(header, body[1:], time.Now()) {
		t.Error("the right body was refused, or another believed")
	}
}
