package check

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/words"
)

// Machine tests what every run needs.
func (c *Checker) Machine(ctx context.Context, noSandbox bool) {
	c.Section("This machine")
	version, err := git.Run(ctx, os.TempDir(), nil, "version")
	var major, minor int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if err == nil && major*1000+minor < 2038 {
		err = fmt.Errorf("%s cannot merge without a checkout; install git 2.38 or later", version)
	}
	c.Add(Outcome(version, err))
	if noSandbox {
		c.Add(forge.Found(forge.Doubtful,
			"the sandbox is switched off, so a change's code can do all that fleetdiff can"))
	} else if err := sandbox.Available(); err != nil {
		c.Add(forge.Found(forge.Doubtful, "only reclass inventories can be evaluated: %v", err))
	} else {
		c.Add(forge.Found(forge.Good, "the sandbox works"))
	}
}

// Repository tests the settings of a job whose two trees are the same, and the tools that they call for.
func (c *Checker) Repository(ctx context.Context, job *diffing.Job) []forge.Finding {
	findings := []forge.Finding{checkGate(job.Settings.Gate).OfGate()}
	for _, mounted := range job.Base.Mounts() {
		if mounted.Tree == nil {
			findings = append(findings, forge.Found(forge.Doubtful, "the submodule %s cannot be read: %s",
				mounted.Path, mounted.Missing))
		}
	}
	session, err := diffing.Open(ctx, job, c.Engines...)
	if err != nil {
		return append(findings, Outcome("", err))
	}
	defer session.Close()
	surveys, problems := session.Survey(ctx)
	for _, problem := range problems {
		findings = append(findings, Outcome("", problem))
	}
	for _, survey := range surveys {
		findings = append(findings, tryEngine(ctx, session, survey)...)
	}
	return findings
}

// tryEngine starts an engine's tool and evaluates a few targets, of which one at least must work.
func tryEngine(ctx context.Context, session *diffing.Session, survey diffing.Survey) []forge.Finding {
	trial, err := session.Try(ctx, survey)
	if err != nil {
		return []forge.Finding{Outcome("", fmt.Errorf("%s: %w", survey.Name, err))}
	}
	text := survey.Name + ": " + words.Count(len(survey.Targets), "target")
	if trial.Version != "" {
		text += ", with " + trial.Version
	}
	if len(trial.Worked) == 0 {
		err := fmt.Errorf("%s, and none that was tried evaluates", text)
		if len(trial.Failed) > 0 {
			err = fmt.Errorf("%w: %w", err, trial.Failed[0])
		}
		return []forge.Finding{Outcome("", err)}
	}
	findings := []forge.Finding{Outcome(fmt.Sprintf("%s; %d evaluated", text, len(trial.Worked)), nil)}
	for _, failure := range trial.Failed {
		findings = append(findings, forge.Found(forge.Doubtful, "%s: %v", survey.Name, failure).
			Mended("mend it, or name it under gate.known_failing in %s", config.FileName))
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
