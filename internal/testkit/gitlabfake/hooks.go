package gitlabfake

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

type hooks struct {
	url     func() string
	deliver func() []time.Duration
	flying  int
	landed  *sync.Cond
}

// SendHooksTo sets where each webhook goes. One for "" is lost, like any that fails: GitLab tries once.
func (s *Server) SendHooksTo(url func() string) {
	defer s.lock()()
	s.hooks.url = url
}

// DeliverHooks sets how often each webhook is sent, and how late each time. With nil, it is sent once and at once.
func (s *Server) DeliverHooks(delays func() []time.Duration) {
	defer s.lock()()
	s.hooks.deliver = delays
}

// Flush waits until every webhook so far has been answered or lost.
func (s *Server) Flush() {
	defer s.lock()()
	for s.hooks.flying > 0 {
		s.hooks.landed.Wait()
	}
}

// send is called under the lock. As in GitLab, each delivery is on its own, so order is not kept.
func (s *Server) send(kind string, payload Object) {
	if s.hooks.url == nil {
		return
	}
	delays := []time.Duration{0}
	if s.hooks.deliver != nil {
		delays = s.hooks.deliver()
	}
	body, _ := json.Marshal(payload)
	url := s.hooks.url
	for _, delay := range delays {
		s.hooks.flying++
		time.AfterFunc(delay, func() {
			_, _ = PostHook(url(), WebhookSecret, kind, body)
			defer s.lock()()
			s.hooks.flying--
			s.hooks.landed.Broadcast()
		})
	}
}

var hookClient = &http.Client{
	Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 10 * time.Second},
}

// PostHook sends one webhook, and returns the status of its answer.
func PostHook(url, secret, kind string, body []byte) (int, error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Gitlab-Event": {kind}, "X-Gitlab-Token": {secret},
	}
	response, err := hookClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
