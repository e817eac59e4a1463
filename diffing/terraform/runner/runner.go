// Package runner runs OpenTofu, Terraform and Terragrunt in the sandbox, each plan in a copy of the code
// that no other plan is using. It never applies.
package runner

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/chain"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
	"fleetdiff/internal/value"
)

// A Runner runs init, plan and show. It is safe for concurrent use.
type Runner struct {
	grants   config.Grants
	settings config.Terraform

	// dir holds the checkouts, the scratch folders and the downloaded providers, once makeDir has run.
	dir      string
	makeDir  func() error
	releases memo.Map[string, release]
	// live holds the outputs that the target branch's plans have read, by a unit's folder and workspace.
	live sync.Map
}

// New returns a runner that has made no file yet.
func New(grants config.Grants, settings config.Terraform) *Runner {
	p := &Runner{grants: grants, settings: settings}
	p.makeDir = sync.OnceValue(func() (err error) {
		if p.dir, err = scratch.Make("terraform"); err != nil {
			return err
		}
		return os.Mkdir(p.downloadsDir(), 0o755)
	})
	return p
}

func (p *Runner) downloadsDir() string { return filepath.Join(p.dir, "providers") }

// Close removes the checkouts of all trees.
func (p *Runner) Close() error { return scratch.Remove(p.dir) }

// A Job says what to plan, and how.
type Job struct {
	Root      *source.Root
	Program   Program
	Checkouts *Checkouts
	// Base is the target branch's tree, whose history a source may pin.
	Base *git.Tree
	// Trusted lets later plans use the providers that this one downloads, and the outputs that it reads.
	Trusted bool
	Given   *chain.Given
}

// A Plan is what planning gave. Its snapshot is nil if there was an error.
type Plan struct {
	*engine.Snapshot
	JSON []byte
	// Variables are the root's, by name. If a unit fails, they are what Terragrunt handed on.
	Variables *value.Value
	// State is the address of the root's state.
	State string
	// Fetched holds the outputs that Terragrunt read, by their unit.
	Fetched map[string]map[string]chain.Output
	// ReadSoFar holds, for a plan that failed, the outputs that each terraform_remote_state had got, by its name.
	ReadSoFar map[string][]*value.Value
}

// Plan plans a root. Code that does not plan gives a snapshot with problems, and anything else that fails an error.
func (p *Runner) Plan(ctx context.Context, job *Job) (Plan, error) {
	w, err := p.newWorkplace()
	if err != nil {
		return Plan{}, err
	}
	defer func() { _ = scratch.Remove(w.scratch) }() // closing the engine tries again
	code, err := job.Checkouts.take(p.dir)
	if err != nil {
		return Plan{}, err
	}
	defer job.Checkouts.giveBack(code)
	w.code, w.Mounts = code.dir, append(w.Mounts, sandbox.Mount{Source: code.dir, Target: codePath, Writable: true})
	if workspace := job.Root.Workspace; workspace != "" {
		w.Env = append(w.Env, "TF_WORKSPACE="+workspace)
	}
	if err := cmp.Or(w.removeDataFolder(job.Root.Dir), w.install(job.Given)); err != nil {
		return Plan{}, err
	}
	run := p.planRoot
	if job.Root.Unit != nil {
		run = p.planUnit
	}
	plan, err := run(ctx, w, job)
	if err != nil || plan.Failed() {
		plan.ReadSoFar = stateReads(readWithin(w.scratch, "plan"))
	}
	return plan, err
}

func (p *Runner) planRoot(ctx context.Context, w *workplace, job *Job) (_ Plan, err error) {
	r, program := job.Root, job.Program.path
	w.Dir = filepath.Join(w.code, r.Dir)
	steps := [][]string{initArguments(r), p.planArguments(w, r), {"show", "-json", "-no-color", w.planFile()}}
	var result sandbox.Result
	if downloads(p.grants) {
		result, err = p.download(ctx, w, job.Trusted, program, steps[:1], func() string { return r.Dir })
		if result.ExitCode == 0 {
			steps = steps[1:]
		}
	}
	if err == nil && result.ExitCode == 0 {
		result, err = w.RunSteps(ctx, program, steps...)
	}
	if err != nil {
		return Plan{}, err
	}
	if result.ExitCode != 0 {
		return p.failure(w, filepath.Base(program)+" "+steps[result.Step][0], r, result)
	}
	return w.read(result.Stdout, readWithin(w.code, path.Join(r.Dir, ".terraform/terraform.tfstate")), r.Dir, r)
}

// read takes a plan's JSON, and the record of its backend. dir is where in the checkout it was made.
func (w *workplace) read(document, record []byte, dir string, r *source.Root) (plan Plan, err error) {
	plan.JSON = w.canonical(document)
	if plan.Snapshot, err = planfile.Read(plan.JSON); err != nil {
		return Plan{}, err
	}
	plan.State = backend.Address(w.canonical(record), path.Join(codePath, dir), r.Workspace, w.Grants.Environment())
	plan.Variables = planitem.Variables(plan.Snapshot)
	plan.Plan.State = stateVersion(readWithin(w.scratch, "plan"))
	return plan, nil
}

// download runs init by itself, so that the providers which it fetches can be shared before the plan starts.
// dir tells afterwards where in the checkout it ran.
func (p *Runner) download(
	ctx context.Context, w *workplace, trusted bool, program string, init [][]string, dir func() string,
) (sandbox.Result, error) {
	result, err := w.RunSteps(ctx, program, init...)
	// A lock file made on another platform can vouch only for a provider's archive, which the shared copy lacks.
	if err == nil && result.ExitCode != 0 && bytes.Contains(result.Stderr, []byte("checksum")) {
		if err := cmp.Or(w.configure(""), w.removeDataFolder(dir()), removeWithin(w.scratch, "failed")); err != nil {
			return result, err
		}
		result, err = w.RunSteps(ctx, program, init...)
	}
	if err == nil && result.ExitCode == 0 && trusted && filepath.IsLocal(dir()) {
		err = shareProviders(filepath.Join(w.code, dir()), p.downloadsDir(), w.Path(p.downloadsDir()))
	}
	return result, err
}

func initArguments(r *source.Root) []string {
	args := []string{"init", "-input=false", "-no-color"}
	for _, setting := range slices.Concat(r.BackendFiles, r.BackendConfig) {
		args = append(args, "-backend-config="+setting)
	}
	return args
}

func (p *Runner) planArguments(w *workplace, r *source.Root) []string {
	lock := "-lock=false"
	if p.settings.Lock {
		lock = "-lock-timeout=5m"
	}
	args := []string{"plan", "-input=false", "-no-color", lock, "-out=" + w.planFile()}
	if refresh := p.settings.Refresh; refresh != nil && !*refresh {
		args = append(args, "-refresh=false")
	}
	for _, file := range r.VarFiles {
		args = append(args, "-var-file="+file)
	}
	return args
}
