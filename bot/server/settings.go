// Package server makes a running bot of the FLEETDIFF_ variables.
package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/sethvargo/go-envconfig"
	"golang.org/x/term"

	"fleetdiff/bot/gerrit"
	"fleetdiff/bot/gitlab"
	"fleetdiff/internal/config"
	"fleetdiff/internal/input"
)

const prefix = "FLEETDIFF_"

// Settings are all of a server's settings.
type Settings struct {
	config.Server
	Listen      string `env:"LISTEN"`
	DatabaseURL string `env:"DATABASE_URL"`
	GrantsPath  string `env:"GRANTS"`
	// CAFile holds certificates to trust beside the system's.
	CAFile string `env:"CA_FILE"`
	// ForgeTimeout bounds each call to a forge's API.
	ForgeTimeout time.Duration `env:"FORGE_TIMEOUT, default=20s"`
	LogLevel     string        `env:"LOG_LEVEL, default=info"`

	GitLab gitlab.Settings `env:", prefix=GITLAB_"`
	Gerrit gerrit.Settings `env:", prefix=GERRIT_"`
}

// Read reads the environment. Each NAME may instead be given as NAME_FILE, the path of a file that holds the value.
func Read(ctx context.Context) (*Settings, error) {
	settings, source := &Settings{}, &environment{}
	err := envconfig.ProcessWith(ctx, &envconfig.Config{Target: settings, Lookuper: source})
	if err != nil {
		err = fmt.Errorf("%s is not valid: %w", source.last, err)
	}
	return settings, cmp.Or(source.err, err)
}

// Load reads the environment, and makes sure that a server could start with it.
func Load(ctx context.Context) (*Settings, error) {
	settings, err := Read(ctx)
	if err = cmp.Or(err, settings.Validate()); err != nil {
		return nil, err
	}
	if _, err := zerolog.ParseLevel(settings.LogLevel); err != nil {
		return nil, fmt.Errorf("FLEETDIFF_LOG_LEVEL must be debug, info, warn or error, not %q", settings.LogLevel)
	}
	if settings.DataDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("set FLEETDIFF_DATA_DIR: %w", err)
		}
		settings.DataDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"),
			filepath.Join(home, ".local", "state")), "fleetdiff")
	}
	settings.DataDir, err = filepath.Abs(settings.DataDir)
	return settings, err
}

// environment counts an empty variable as not set, as compose files and unit files leave them.
type environment struct {
	last string
	err  error
}

func (e *environment) Lookup(key string) (string, bool) {
	e.last = prefix + key
	text, path := os.Getenv(e.last), os.Getenv(e.last+"_FILE")
	if path != "" {
		data, err := input.ReadFile(path)
		if text != "" {
			err = fmt.Errorf("%s is set too; keep one", e.last)
		}
		if err != nil {
			e.err = cmp.Or(e.err, fmt.Errorf("%s_FILE: %w", e.last, err))
		}
		text = string(data)
	}
	text = strings.TrimSpace(text)
	return text, text != ""
}

// Logger writes to standard error: JSON lines, or plain text on a terminal.
func (s *Settings) Logger() zerolog.Logger {
	level, _ := zerolog.ParseLevel(s.LogLevel)
	log := zerolog.New(os.Stderr)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		log = zerolog.New(zerolog.ConsoleWriter{
			Out: os.Stderr, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != "",
		})
	}
	return log.Level(level).With().Timestamp().Logger()
}
