package server

import (
	"errors"
	"net/http"

	"github.com/rs/zerolog"

	"fleetdiff/bot/check"
	"fleetdiff/bot/forge"
	"fleetdiff/bot/gerrit"
	"fleetdiff/bot/gitlab"
)

// A connection is a forge that the bot can work with, and that can test itself.
type connection interface {
	forge.Forge
	check.Forge
}

// forges returns those that have settings; client gives each its HTTP client.
func (s *Settings) forges(client func(name string) *http.Client, log zerolog.Logger) (map[string]connection, error) {
	forges := map[string]connection{}
	var err error
	if s.GitLab.URL != "" {
		s.GitLab.PublicURL = s.PublicURL
		if forges["gitlab"], err = gitlab.New(s.GitLab, client("gitlab"), log); err != nil {
			return nil, err
		}
	}
	if s.Gerrit.URL != "" {
		if forges["gerrit"], err = gerrit.New(s.Gerrit, client("gerrit"), log); err != nil {
			return nil, err
		}
	}
	if len(forges) == 0 {
		return nil, errors.New("set FLEETDIFF_GITLAB_URL, FLEETDIFF_GERRIT_URL or both")
	}
	return forges, nil
}
