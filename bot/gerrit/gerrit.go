// Package gerrit connects the bot to a Gerrit server.
//
// Events, whether streamed over SSH or posted by the webhooks plugin, only name
// a change: its state, and who said what, are read over REST. A run
// leaves one tagged message and one vote, on the commit that was diffed.
package gerrit

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/config"
)

// Settings come from the variables that start with FLEETDIFF_GERRIT_.
type Settings struct {
	// URL includes the context path, if the site has one.
	URL      string `env:"URL"`
	User     string `env:"USER"`
	Password string `env:"PASSWORD"`
	// Label is voted on; the default is Fleet-Diff.
	Label string `env:"LABEL"`

	// Developers and Maintainers list user names, and groups as "group:NAME" or "group:UUID".
	Developers  []string `env:"DEVELOPERS"`
	Maintainers []string `env:"MAINTAINERS"`
	// ProtectedBranches are globs of the branches that only trusted people can write to.
	ProtectedBranches []string `env:"PROTECTED_BRANCHES"`
	// SkipWIP leaves work in progress alone until it is ready or somebody asks.
	SkipWIP bool `env:"SKIP_WIP"`

	// SSHKey is the private key itself. Without it, events are not streamed.
	SSHKey string `env:"SSH_KEY"`
	// SSHKnownHosts is the path of a file in OpenSSH's known_hosts format.
	SSHKnownHosts string `env:"SSH_KNOWN_HOSTS"`
	// SSHAddress defaults to URL's host and port 29418, and SSHKeepalive to 30 seconds.
	SSHAddress   string        `env:"SSH_ADDRESS"`
	SSHKeepalive time.Duration `env:"SSH_KEEPALIVE"`
}

// A Client is one Gerrit server, as the bot's account sees it.
type Client struct {
	settings Settings
	api      api
	stream   *stream
	log      zerolog.Logger
	self     atomic.Pointer[account]
}

var _ forge.Forge = (*Client)(nil)

// New checks the settings. It does not use the network.
func New(settings Settings, client *http.Client, log zerolog.Logger) (*Client, error) {
	settings.URL = strings.TrimRight(settings.URL, "/")
	settings.Label = cmp.Or(settings.Label, "Fleet-Diff")
	base, valid := config.WebAddress(settings.URL)
	if !valid || base.User != nil || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("FLEETDIFF_GERRIT_URL must look like https://gerrit.example.org or " +
			"https://gerrit.example.org/r, with no password in it")
	}
	if settings.User == "" || settings.Password == "" {
		return nil, errors.New("set FLEETDIFF_GERRIT_USER and FLEETDIFF_GERRIT_PASSWORD to the bot's user name and " +
			"its HTTP password or token")
	}
	// A redirect would turn a POST into a GET that looks like success.
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &Client{settings: settings, log: log, api: api{&direct, settings.URL, settings.User, settings.Password}}
	if settings.SSHKey != "" {
		var err error
		if c.stream, err = newStream(settings, base.Hostname()); err != nil {
			return nil, fmt.Errorf("setting up Gerrit's event stream: %w", err)
		}
	}
	return c, nil
}
