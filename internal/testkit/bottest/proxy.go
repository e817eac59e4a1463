package bottest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Proxy starts the reverse proxy that stands before a bot, and returns its address. It passes requests to the
// server that was started last, and hangs up while none runs. So a test can ask a bot that is down, and still
// talks only to a port of its own.
func (b *Bot) Proxy() string {
	hangUp := func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server := b.Server()
		if server == nil || !server.Up() {
			panic(http.ErrAbortHandler)
		}
		target, _ := url.Parse(server.URL)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorHandler = hangUp
		proxy.ServeHTTP(w, r)
	}))
	b.t.Cleanup(front.Close)
	return front.URL
}

// Up reports whether a server runs.
func (b *Bot) Up() bool { return b.Server() != nil && b.Server().Up() }
