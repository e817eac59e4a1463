package check

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/salt"
	"fleetdiff/diffing/survey"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/words"
)

// Machine tests what every run needs.
func (c *Checkup) Machine(ctx context.Context, noSandbox bool) {
	c.Section("This machine")
	version, err := git.Run(ctx, os.TempDir(), nil, "version")
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && major*1000+minor < 2038 {
		err = fmt.Errorf("%s cannot merge without a checkout; install git 2.38 or later", version)
	}
	c.Add(Outcome(version, err))
	if noSandbox {
		c.Add(forge.Found(forge.Doubtful, "the sandbox is switched off, so a change's code can do all that fleetdiff can"))
	} else if err := sandbox.Available(); err != nil {
		c.Add(forge.Found(forge.Doubtful, "only reclass inventories can be evaluated: %v", err))
	} else {
		c.Add(forge.Found(forge.Good, "the sandbox works"))
	}
}

// Repository tests the settings of a job whose two trees are the same, and the tools that they call for.
func (c *Checkup) Repository(ctx context.Context, job *diffing.Job) []forge.Finding {
	findings := []forge.Finding{checkGate(job.Settings.Gate).OfGate()}
	engines, err := survey.Take(ctx, job, c.Engines...)
	if err != nil {
		return append(findings, Outcome("", err))
	}
	if len(engines) == 0 {
		findings = append(findings, forge.Found(forge.Bad, "there are no hosts or roots to compare").
			Mended("say where they are in %s; `fleetdiff init` writes one", config.FileName))
	}
	for _, engine := range engines {
		text := engine.Name + ": " + words.Count(len(engine.Targets), "target")
		version, err := checkTool(ctx, engine.Name, job)
		if err != nil {
			err = fmt.Errorf("%s: %w", engine.Name, err)
		} else if version != "" {
			text += ", with " + version
		}
		findings = append(findings, Outcome(text, err))
	}
	return findings
}

func checkGate(gate config.Gate) forge.Finding {
	switch {
	case gate.CommentOnly:
		return forge.Found(forge.Doubtful, "the gate is set to comment only, so broken hosts merge").
			Mended("remove gate.comment_only from %s when the trial is over", config.FileName)
	case slices.Contains(gate.Allow, "unchecked"):
		return forge.Found(forge.Doubtful, "gate.allow lets a change through whose targets could not be checked").
			Mended("remove unchecked from gate.allow in %s", config.FileName)
	case len(gate.Allow) > 0:
		return forge.Found(forge.Good, "the settings are valid; the gate allows %s", strings.Join(gate.Allow, ", "))
	}
	return forge.Found(forge.Good, "the settings are valid")
}

// checkTool starts an engine's program as a run would. Listing the targets has already tried the others.
func checkTool(ctx context.Context, engine string, job *diffing.Job) (version string, err error) {
	switch tool, _, _ := strings.Cut(engine, ":"); tool { // each of several Puppet environments is puppet:FOLDER
	case "puppet":
		return puppet.Check(ctx, job.Grants)
	case "salt":
		return salt.Check(ctx, job.Grants)
	case "terraform":
		return terraform.Check(ctx, job.Settings, job.Grants)
	}
	return "", nil
}
