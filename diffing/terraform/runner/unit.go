package runner

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/terraform/chain"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/value"
)

//go:embed wrapper.sh
var wrapper []byte

// terragruntEnv keeps Terragrunt from asking, reporting home, changing a backend or going round the wrapper.
var terragruntEnv = []string{"TF_INPUT=0", "TG_NON_INTERACTIVE=true", "TG_NO_COLOR=true", "TG_NO_TIPS=true",
	"TG_LOG_FORMAT=json", "TG_LOG_LEVEL=error", "TG_TELEMETRY_TRACE_EXPORTER=none", "TG_TELEMETRY_METRIC_EXPORTER=none",
	"TG_BACKEND_BOOTSTRAP=false", "TG_DISABLE_BUCKET_UPDATE=true", "TG_NO_AUTO_PROVIDER_CACHE_DIR=true",
	"TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE=true"}

func findTerragrunt() (string, error) {
	found, err := onPath("terragrunt")
	if err != nil {
		return "", errors.New("`terragrunt` is not on the PATH; install it, " +
			"hand this unit's plans to `fleetdiff ci`, or put it under `terraform.exclude`")
	}
	return found, nil
}

func (p *Runner) planUnit(ctx context.Context, w *workplace, job *Job) (Plan, error) {
	terragruntPath, err := findTerragrunt()
	release := p.release(ctx, job.Program.path)
	if err := cmp.Or(err, release.err, prepareUnit(w, job, release), p.giveLive(w, job)); err != nil {
		return Plan{}, err
	}
	if err := w.makeRepository(ctx, job); err != nil {
		return Plan{}, err
	}
	in := func(dir string, command ...string) []string {
		return slices.Concat([]string{"--working-dir=" + path.Join(w.Path(w.code), dir)}, command)
	}
	var steps [][]string
	for _, dir := range job.Root.Stacks() {
		steps = append(steps, in(dir, "stack", "generate"))
	}
	var result sandbox.Result
	if downloads(p.grants) {
		init := append(steps, in(job.Root.Dir, "run", "--", "init", "-input=false"))
		result, err = p.download(ctx, w, job.Trusted, terragruntPath, init, w.initialised)
		steps = nil
	}
	if err == nil && result.ExitCode == 0 {
		plan := slices.Concat([]string{"run", "--"}, p.planArguments(w, job.Root), []string{"-detailed-exitcode=false"})
		result, err = w.RunSteps(ctx, terragruntPath, append(steps, in(job.Root.Dir, plan...))...)
	}
	if err != nil {
		return Plan{}, err
	}
	plan, err := p.unitOutcome(w, job.Root, result)
	plan.Fetched, plan.Variables = w.fetched(), cmp.Or(plan.Variables, w.failedVariables())
	for _, dir := range slices.Sorted(maps.Keys(plan.Fetched)) {
		outputs := plan.Fetched[dir]
		if _, isGiven := job.Given.Units[dir]; job.Trusted && !isGiven && len(outputs) > 0 {
			p.live.Store([2]string{dir, job.Root.Workspace}, outputs)
		}
		if err == nil && !plan.Failed() && len(outputs) == 0 {
			plan.Notes = append(plan.Notes, "Its dependency `"+dir+"` has no outputs, so mocks stand in for them.")
		}
	}
	return plan, err
}

func prepareUnit(w *workplace, job *Job, release release) error {
	w.Dir = w.code
	w.Mounts = append(w.Mounts, sandbox.Mount{Source: job.Program.path, Target: path.Join(binPath, job.Program.name)})
	program, own := w.Path(job.Program.path), filepath.Join(w.scratch, job.Program.name)
	w.Env = slices.Concat(w.Env, terragruntEnv, []string{
		"TG_TF_PATH=" + w.Path(own), "FLEETDIFF_PROGRAM=" + program, "FLEETDIFF_PROGRAM_VERSION=" + release.banner})
	if !slices.Contains(w.Grants.Env, "PATH") { // so that hooks find the same program
		w.Env = append(w.Env, "PATH="+filepath.Dir(program)+":/usr/local/bin:/usr/bin:/bin")
	}
	return cmp.Or(os.WriteFile(own, wrapper, 0o700),
		removeWithin(w.code, path.Join(job.Root.Dir, terragrunt.CacheFolder)))
}

// initialised returns the folder where the wrapper last ran init, relative to the checkout.
func (w *workplace) initialised() string {
	return w.inCheckout(string(readWithin(w.scratch, "initialised")))
}

// inCheckout makes a path that the wrapper gives relative to the checkout, unless it lies elsewhere.
func (w *workplace) inCheckout(name string) string {
	if rest, inside := strings.CutPrefix(name+"/", w.Path(w.code)+"/"); inside {
		return path.Clean(rest)
	}
	return name
}

// fetched returns the outputs that Terragrunt asked the wrapper for, by the folder that it asked in.
func (w *workplace) fetched() map[string]map[string]chain.Output {
	all := map[string]map[string]chain.Output{}
	entries, _ := os.ReadDir(w.scratch) // the plan itself fails without that folder
	for _, entry := range entries {
		if id, found := strings.CutPrefix(entry.Name(), "fetched."); found {
			var outputs map[string]chain.Output
			_ = json.Unmarshal(readWithin(w.scratch, "outputs."+id), &outputs) // one that failed has none
			all[w.inCheckout(string(readWithin(w.scratch, entry.Name())))] = outputs
		}
	}
	return all
}

// failedVariables returns the inputs that Terragrunt gave to a command that failed.
func (w *workplace) failedVariables() *value.Value {
	variables := map[string]*value.Value{}
	for variable := range strings.SplitSeq(string(readWithin(w.scratch, "environment")), "\x00") {
		if name, text, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TF_VAR_") {
			variables[strings.TrimPrefix(name, "TF_VAR_")] = value.NewString(text)
		}
	}
	return value.NewMap(variables)
}

func (p *Runner) unitOutcome(w *workplace, r *source.Root, result sandbox.Result) (Plan, error) {
	if result.ExitCode == 0 {
		document := readWithin(w.scratch, "plan.json")
		if document == nil {
			return Plan{}, errors.New("`terragrunt` ended without a plan, as it does for a unit that its " +
				"code excludes; put such a unit under `terraform.exclude`")
		}
		return w.read(document, readWithin(w.scratch, "backend.json"), w.initialised(), r)
	}
	failed := strings.SplitN(string(readWithin(w.scratch, "failed")), "\n", 3)
	if len(failed) < 3 {
		return p.terragruntFailure(w, r, result)
	}
	command, dir := "terragrunt "+failed[0], w.inCheckout(failed[2])
	result.ExitCode, _ = strconv.Atoi(failed[1])
	result.Stderr = readWithin(w.scratch, "errors")
	plan, err := p.failure(w, command, r, result)
	if failed[0] == "output" && plan.Failed() {
		return Plan{}, fmt.Errorf("the outputs of `%s` cannot be read: %s", dir, plan.Problems[0].Message)
	}
	return plan, err
}
