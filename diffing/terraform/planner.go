package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
)

// A planner runs init, plan and show.
type planner struct {
	grants   config.Grants
	settings config.Terraform

	// dir holds the checkouts, the scratch folders and the downloaded providers, once makeDir has run.
	dir     string
	makeDir func() error
}

func newPlanner(grants config.Grants, settings config.Terraform) *planner {
	p := &planner{grants: grants, settings: settings}
	p.makeDir = sync.OnceValue(func() (err error) {
		if p.dir, err = scratch.Make("terraform"); err != nil {
			return err
		}
		return os.Mkdir(p.downloadsDir(), 0o755)
	})
	return p
}

func (p *planner) downloadsDir() string { return filepath.Join(p.dir, "providers") }

func (p *planner) close() error { return scratch.Remove(p.dir) }

// plan lets later plans use the providers that it downloads only if its code is trusted.
func (p *planner) plan(
	ctx context.Context, program string, checkouts *checkoutPool, trusted bool, r *root,
) (*engine.Snapshot, error) {
	w, err := p.newWorkplace()
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Remove(w.scratch) }() // closing the engine tries again
	code, err := checkouts.take(p.dir)
	if err != nil {
		return nil, err
	}
	defer checkouts.giveBack(code)
	w.Dir = filepath.Join(code.dir, r.dir)
	w.Mounts = append(w.Mounts, sandbox.Mount{Source: code.dir, Target: codePath, Writable: true})
	if r.workspace != "" {
		w.Env = append(w.Env, "TF_WORKSPACE="+r.workspace)
	}
	planFile := w.Path(filepath.Join(w.scratch, "plan"))
	steps := [][]string{initArguments(r), p.planArguments(r, planFile), {"show", "-json", "-no-color", planFile}}
	var result sandbox.Result
	if err = w.removeDataFolder(); err == nil && downloads(p.grants) {
		if result, err = p.download(ctx, w, program, trusted, steps[0]); result.ExitCode == 0 {
			steps = steps[1:]
		}
	}
	if err == nil && result.ExitCode == 0 {
		result, err = w.RunSteps(ctx, program, steps...)
	}
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 {
		messages := strings.ReplaceAll(string(result.Stderr), code.dir, codePath)
		return p.failure(filepath.Base(program)+" "+steps[result.Step][0], r, result.ExitCode, messages)
	}
	if p.grants.NoSandbox {
		result.Stdout = bytes.ReplaceAll(result.Stdout, []byte(code.dir), []byte(codePath))
	}
	return ReadPlan(result.Stdout)
}

// download runs init by itself, so that the providers which it fetches can be shared before the plan starts.
func (p *planner) download(
	ctx context.Context, w *workplace, program string, trusted bool, init []string,
) (sandbox.Result, error) {
	result, err := w.Run(ctx, program, init...)
	// A lock file made on another platform can vouch only for a provider's archive, which the shared copy lacks.
	if err == nil && result.ExitCode != 0 && bytes.Contains(result.Stderr, []byte("checksum")) {
		if err := cmp.Or(w.configure(""), w.removeDataFolder()); err != nil {
			return result, err
		}
		result, err = w.Run(ctx, program, init...)
	}
	if err == nil && result.ExitCode == 0 && trusted {
		err = shareProviders(w.Dir, p.downloadsDir(), w.Path(p.downloadsDir()))
	}
	return result, err
}

func initArguments(r *root) []string {
	args := []string{"init", "-input=false", "-no-color"}
	for _, setting := range slices.Concat(r.backendFiles, r.backendConfig) {
		args = append(args, "-backend-config="+setting)
	}
	return args
}

func (p *planner) planArguments(r *root, planFile string) []string {
	lock := "-lock=false"
	if p.settings.Lock {
		lock = "-lock-timeout=5m"
	}
	args := []string{"plan", "-input=false", "-no-color", lock, "-out=" + planFile}
	if refresh := p.settings.Refresh; refresh != nil && !*refresh {
		args = append(args, "-refresh=false")
	}
	for _, file := range r.varFiles {
		args = append(args, "-var-file="+file)
	}
	return args
}

// failure tells code that does not plan from a plan that lacked what only the operator can give.
func (p *planner) failure(command string, r *root, exitCode int, messages string) (*engine.Snapshot, error) {
	problems := readDiagnostics(strings.Split(messages, "\n"), r.dir)
	if len(problems) == 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(messages), "\n")
		return nil, fmt.Errorf("`%s` ended with status %d: %s", command, exitCode, cmp.Or(first, "it printed nothing"))
	}
	inCode := func(problem engine.Problem) bool { return !outsideCause.MatchString(problem.Message) }
	if slices.ContainsFunc(problems, inCode) && exitCode == 1 {
		for i, problem := range problems {
			if strings.HasPrefix(problem.Message, "No value for required variable") {
				problems[i].Message += " For fleetdiff, list that file under `terraform.roots` in `" +
					config.FileName + "`."
			}
		}
		return &engine.Snapshot{Problems: problems}, nil
	}
	advice := "Check the credentials, paths and provider mirror that this project is granted."
	if !p.grants.Network {
		advice = "Plans get no network, credentials or providers unless the operator grants them."
	}
	return nil, errors.New("`" + command + "` failed: " + problems[0].Message + "\n" + advice)
}
