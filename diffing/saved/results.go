package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"fleetdiff/diffing"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/terraform"
)

// Plans returns the engine for plan files. Each argument is a file, ROOT=FILE or a folder.
func Plans(plans, basePlans []string) ([]diffing.Opener, error) {
	found, err := ReadResults(plans)
	if err != nil {
		return nil, err
	}
	if found.Report != nil {
		return nil, errors.New("a saved report is not a plan")
	}
	return found.Openers(basePlans)
}

var errCombined = errors.New("a saved report cannot be combined with other files")

// Results are what some saved files hold.
type Results struct {
	files                   int
	plans                   map[string]*diffing.Snapshot
	hostsBefore, hostsAfter map[string]diffing.Loader
	// Report is set if the one file was a saved report.
	Report *diffing.Report
}

// ReadResults reads plans, PCC's results or a saved report. Each argument is a file, ROOT=FILE, a folder or "-".
func ReadResults(args []string) (*Results, error) {
	files, err := listResults(args)
	if err != nil {
		return nil, err
	}
	found := &Results{files: len(files), plans: map[string]*diffing.Snapshot{},
		hostsBefore: map[string]diffing.Loader{}, hostsAfter: map[string]diffing.Loader{}}
	for _, file := range files {
		data, kind, err := file.read()
		if err != nil {
			return nil, err
		}
		switch kind {
		case pccFile:
			err = found.addHost(data)
		case reportFile:
			found.Report, err = readReport(data)
		default:
			if found.plans[file.name] != nil {
				return nil, fmt.Errorf("two plans are called %s; name them apart, as in ROOT=FILE", file.name)
			}
			found.plans[file.name], err = terraform.ReadPlan(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
	}
	if found.Report != nil && found.files > 1 {
		return nil, errCombined
	}
	return found, nil
}

func (r *Results) addHost(data []byte) error {
	host, before, after, err := puppet.ReadPCC(data)
	if host == "" {
		return err
	}
	if r.hostsAfter[host] != nil {
		return fmt.Errorf("another file is about %s too", host)
	}
	// With a name, the error means that the compiler did not check the host.
	r.hostsBefore[host] = func() (*diffing.Snapshot, error) { return before, err }
	r.hostsAfter[host] = func() (*diffing.Snapshot, error) { return after, err }
	return nil
}

// Openers returns the engines that report on the results, given any plans of the target branch.
func (r *Results) Openers(basePlans []string) (openers []diffing.Opener, err error) {
	if r.Report != nil {
		return nil, errCombined
	}
	base, err := ReadResults(basePlans)
	if err != nil {
		return nil, err
	}
	if len(base.plans) != base.files {
		return nil, errors.New("--base-plan takes only Terraform plans")
	}
	if len(r.hostsAfter) > 0 {
		openers = append(openers, diffing.Saved(puppet.Traits(), r.hostsBefore, r.hostsAfter))
	}
	if len(r.plans)+len(base.plans) == 0 {
		return openers, nil
	}
	plans, err := terraform.Saved(r.plans, base.plans)
	return append(openers, plans), err
}

// readReport refuses a report that lacks what the reporters rely on.
func readReport(data []byte) (*diffing.Report, error) {
	report := &diffing.Report{}
	if err := json.Unmarshal(data, report); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	if report.Version != diffing.Version {
		return nil, fmt.Errorf("the report has version %d, and this fleetdiff reads only version %d", report.Version, diffing.Version)
	}
	if report.Targets == nil || !report.Verdict.Pass && len(report.Verdict.Reasons) == 0 ||
		slices.ContainsFunc(report.Failures, func(failure diffing.Failure) bool { return len(failure.Targets) == 0 }) ||
		slices.ContainsFunc(report.Edits, func(edit diffing.Edit) bool {
			return len(edit.Targets) == 0 || slices.ContainsFunc(edit.Fields, func(field diffing.Field) bool { return slices.Contains(field.Diff, "") })
		}) {
		return nil, errors.New("the report is damaged: it lacks its verdict, some targets or some lines of a diff")
	}
	return report, nil
}
