package saved

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/pcc"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

// Plans returns the engine for plan files. Each argument is a file, ROOT=FILE or a folder.
func Plans(ctx context.Context, plans, basePlans []string) ([]engine.Finder, error) {
	found, err := ReadResults(ctx, plans)
	if err != nil {
		return nil, err
	}
	if found.Report != nil {
		return nil, errors.New("a saved report is not a plan")
	}
	return found.Finders(ctx, basePlans)
}

var errCombined = errors.New("a saved report cannot be combined with other files")

// Results are what some saved files hold.
type Results struct {
	files int
	// plans has nil for a root whose plan its log lacks.
	plans map[string]*engine.Snapshot
	// numbered is a file with several plans that are known only by their order.
	numbered                string
	hostsBefore, hostsAfter map[string]engine.Loader
	// Report is set if the one file was a saved report.
	Report *report.Report
}

func newResults(files int) *Results {
	return &Results{files: files, plans: map[string]*engine.Snapshot{},
		hostsBefore: map[string]engine.Loader{}, hostsAfter: map[string]engine.Loader{}}
}

// ReadResults reads plans, PCC's results or a saved report. Each argument is a file, ROOT=FILE, a folder or "-".
func ReadResults(ctx context.Context, args []string) (*Results, error) {
	files, err := listResults(args)
	if err != nil {
		return nil, err
	}
	found := newResults(len(files))
	for _, file := range files {
		data, err := input.Read(ctx, file.path)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if err := found.add(ctx, file, data); err != nil {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
	}
	if found.Report != nil && found.files > 1 {
		return nil, errCombined
	}
	return found, nil
}

func (r *Results) add(ctx context.Context, file resultFile, data []byte) (err error) {
	switch kind := kindOf(data); {
	case file.besidePCC && !mentionsPlan(data):
	case kind == pccFile:
		err = r.addHost(data)
	case kind == reportFile:
		r.Report, err = readReport(data)
	default:
		err = r.addPlans(ctx, file, data)
	}
	return err
}

// mentionsPlan tells a plan from the catalogs and logs that PCC leaves.
func mentionsPlan(data []byte) bool {
	marks := []string{`"resource_changes":`, " the following actions", "Planning failed."}
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(data, []byte(mark)) })
}

// buriedResult matches a report or a result of PCC that does not start its file, and so was taken for a log.
var buriedResult = regexp.MustCompile(`^\s*[^{\s].*\n\s*\{\s*"(?:version|host)"`)

const buriedWithin = 1000

func (r *Results) addPlans(ctx context.Context, file resultFile, data []byte) error {
	plans, err := planfile.ReadAll(ctx, data)
	if err != nil && buriedResult.Match(data[:min(len(data), buriedWithin)]) {
		return errors.New("it holds JSON below other text, such as a comment or a Markdown fence; save the JSON alone")
	}
	if err != nil {
		return err
	}
	count := map[string]int{}
	for _, plan := range plans {
		count[plan.Root]++
	}
	for i, plan := range plans {
		name := file.name
		switch {
		case len(plans) == 1:
		case plan.Root == "" || count[plan.Root] > 1:
			name, r.numbered = fmt.Sprintf("%s #%d", cmp.Or(plan.Root, file.name), i+1), file.path
		case r.files == 1:
			name = plan.Root
		default:
			name += "/" + plan.Root
		}
		if _, taken := r.plans[name]; taken {
			return fmt.Errorf("two plans are called %s; name them apart, as in ROOT=FILE", name)
		}
		r.plans[name] = plan.Snapshot
	}
	return nil
}

func (r *Results) addHost(data []byte) error {
	host, old, current, err := pcc.Read(data)
	if host == "" {
		return err
	}
	if r.hostsAfter[host] != nil {
		return fmt.Errorf("another file is about %s too", host)
	}
	// With a name, the error means that the compiler did not check the host.
	r.hostsBefore[host] = func() (*engine.Snapshot, error) { return old, err }
	r.hostsAfter[host] = func() (*engine.Snapshot, error) { return current, err }
	return nil
}

// Finders returns the engines that report on the results, given any plans of the target branch.
func (r *Results) Finders(ctx context.Context, basePlans []string) (finders []engine.Finder, err error) {
	if r.Report != nil {
		return nil, errCombined
	}
	base, err := ReadResults(ctx, basePlans)
	if err != nil {
		return nil, err
	}
	if base.Report != nil || len(base.hostsAfter) > 0 {
		return nil, errors.New("--base-plan takes only Terraform plans")
	}
	if numbered := cmp.Or(r.numbered, base.numbered); numbered != "" && base.files > 0 {
		return nil, fmt.Errorf("%s holds several plans without names, which cannot be paired with the other branch's; "+
			"pass each root's plan as a file of its own", numbered)
	}
	if len(r.hostsAfter) > 0 {
		finders = append(finders, engine.Saved(puppet.Info(), r.hostsBefore, r.hostsAfter))
	}
	if len(r.plans)+len(base.plans) == 0 {
		return finders, nil
	}
	plans, err := terraform.Saved(r.plans, base.plans)
	return append(finders, plans), err
}

// readReport refuses a report that lacks what the reporters rely on.
func readReport(data []byte) (*report.Report, error) {
	result := &report.Report{}
	if err := json.Unmarshal(data, result); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", value.JSONError(data, err))
	}
	if result.Version != report.Version {
		return nil, fmt.Errorf("the report has version %d, and this fleetdiff reads only version %d",
			result.Version, report.Version)
	}
	unexplained := !result.Verdict.Pass && !result.Verdict.OnBranch && len(result.Verdict.Reasons) == 0
	if result.Targets == nil || unexplained ||
		slices.ContainsFunc(result.Failures, func(failure report.Failure) bool { return len(failure.Targets) == 0 }) ||
		slices.ContainsFunc(result.Edits, func(edit report.Edit) bool { return len(edit.Targets) == 0 }) {
		return nil, errors.New("the report is damaged: it lacks its verdict or some targets")
	}
	return result, nil
}
