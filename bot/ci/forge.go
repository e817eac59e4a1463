package ci

import (
	"cmp"
	"context"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/gerrit"
	"fleetdiff/bot/gitlab"
	"fleetdiff/bot/server"
)

// A Forge is what a job needs of GitLab or Gerrit.
type Forge interface {
	Review(ctx context.Context, id forge.ID) (forge.Review, error)
}

// openForge returns nil if the job has no credentials, or no change to comment on.
func (p *Pipeline) openForge(ctx context.Context) (Forge, error) {
	settings, err := server.Read(ctx)
	if err != nil {
		return nil, err
	}
	settings.CAFile = cmp.Or(settings.CAFile, p.env("CI_SERVER_TLS_CA_FILE"))
	settings.GitLab.URL = cmp.Or(settings.GitLab.URL, p.env("CI_SERVER_URL"))
	secret := settings.Gerrit.Password
	if p.System == GitLab {
		secret = settings.GitLab.Token
	}
	if secret == "" || p.Number == 0 {
		return nil, nil
	}
	client, err := settings.HTTPClient()
	if err != nil {
		return nil, err
	}
	if p.System == GitLab {
		return gitlab.New(settings.GitLab, client, settings.Logger())
	}
	return gerrit.New(settings.Gerrit, client, settings.Logger())
}
