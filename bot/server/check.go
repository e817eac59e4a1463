package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"fleetdiff/bot/check"
	"fleetdiff/bot/forge"
	"fleetdiff/internal/config"
)

// Check tests what a server would start with, for the named projects or all
// allowed ones. It returns false, having done nothing, if no server is set up.
func Check(ctx context.Context, c *check.Checker, only []string) bool {
	if s, err := Read(ctx); err == nil && s.GitLab.URL+s.Gerrit.URL == "" && len(s.Projects)+len(only) == 0 {
		return false
	}
	c.Section("Settings")
	s, err := Load(ctx)
	if err == nil {
		err = s.check(ctx, c, only)
	}
	if err != nil {
		c.Add(check.Outcome("", err))
	}
	return true
}

func (s *Settings) check(ctx context.Context, c *check.Checker, only []string) error {
	client, err := s.HTTPClient()
	if err != nil {
		return err
	}
	forges, err := s.forges(func(string) *http.Client { return client }, zerolog.Nop())
	if err != nil {
		return err
	}
	grants, err := config.LoadGrants(s.GrantsPath)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "fleetdiff-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	site := check.Site{Projects: forge.Projects(s.Projects), Grants: func(project string) config.Grants {
		return s.GrantsOf(grants, project)
	}}
	if site.GitCAFile, err = s.gitCAFile(scratch); err != nil {
		return err
	}
	for _, project := range only {
		allows := func(server connection) bool { return server.Allows(site.Projects, project) }
		if !slices.ContainsFunc(slices.Collect(maps.Values(forges)), allows) {
			return fmt.Errorf("FLEETDIFF_PROJECTS does not allow %s", project)
		}
	}
	if len(only) > 0 {
		site.Projects = only
	}
	c.Add(s.checkSettings(ctx)...)
	c.Machine(ctx, s.NoSandbox())
	titles := map[string]string{"gitlab": "GitLab at " + s.GitLab.URL, "gerrit": "Gerrit at " + s.Gerrit.URL}
	unmatched := slices.Clone(site.Projects)
	for _, name := range slices.Sorted(maps.Keys(forges)) {
		site.Title, site.Forge = titles[name], forges[name]
		for _, project := range c.Site(ctx, site) {
			unmatched = slices.DeleteFunc(unmatched, func(glob string) bool {
				return site.Allows([]string{glob}, project)
			})
		}
	}
	for _, glob := range unmatched {
		c.Section(glob)
		c.Add(forge.Found(forge.Bad, "the bot sees no such project").
			Mended("correct FLEETDIFF_PROJECTS, or let the bot's account read it"))
	}
	return nil
}

func (s *Settings) checkSettings(ctx context.Context) []forge.Finding {
	findings := []forge.Finding{check.Outcome("the data folder "+s.DataDir+" can be written", checkWritable(s.DataDir))}
	if s.DatabaseURL != "" {
		findings = append(findings, check.Outcome("PostgreSQL answers", s.checkDatabase(ctx)))
	}
	if s.GitLab.URL != "" && s.GitLab.WebhookSecret == "" {
		findings = append(findings, forge.Found(forge.Bad, "there is no secret to tell GitLab's webhooks by").
			Mended("set FLEETDIFF_GITLAB_WEBHOOK_SECRET to the webhook's secret token or signing token"))
	}
	if s.PublicURL == "" {
		findings = append(findings, forge.Found(forge.Doubtful, "comments will not link to the full report").
			Mended("set FLEETDIFF_PUBLIC_URL to the address at which people reach the bot"))
	}
	return findings
}

// checkWritable makes no folder, since this user may not be the one that the bot runs as.
func checkWritable(dir string) error {
	probe, err := os.MkdirTemp(dir, ".check-")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkWritable(parent)
	}
	if err != nil {
		return fmt.Errorf("FLEETDIFF_DATA_DIR cannot be written by this user: %w", err)
	}
	return os.Remove(probe)
}

// checkDatabase does not open the store, which would migrate it under a running bot.
func (s *Settings) checkDatabase(ctx context.Context) error {
	address, err := pgx.ParseConfig(s.DatabaseURL)
	if err != nil {
		return errors.New("FLEETDIFF_DATABASE_URL must look like postgres://user:password@host/database")
	}
	ctx, cancel := context.WithTimeout(ctx, s.ForgeTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, address)
	if err != nil {
		return fmt.Errorf("FLEETDIFF_DATABASE_URL: %w", err)
	}
	return conn.Close(ctx)
}
