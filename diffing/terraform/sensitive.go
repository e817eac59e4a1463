package terraform

import (
	"cmp"
	"errors"
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/chain"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/runner"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/secrets"
)

// hideSensitive hides the values of a root's sensitive variables in the outcome of a plan that failed.
// There is no plan to mark them, and a provider or a function may quote them all the same.
// unmarked are further secrets, to be hidden whatever the outcome.
func hideSensitive(
	r *source.Root, snapshot *engine.Snapshot, planErr error, unmarked ...string,
) (*engine.Snapshot, error) {
	if planErr == nil && !snapshot.Failed() {
		snapshot.Secrets = append(snapshot.Secrets, unmarked...)
		return snapshot, nil
	}
	values, err := r.SensitiveValues()
	if err != nil {
		return nil, err
	}
	values = append(values, unmarked...)
	pieces := secrets.NewPieces(values)
	if planErr != nil {
		if text := pieces.Hide(planErr.Error()); text != planErr.Error() {
			return nil, errors.New(text)
		}
		return nil, planErr
	}
	snapshot.Secrets = values
	for i, problem := range snapshot.Problems {
		snapshot.Problems[i].Message = pieces.Hide(problem.Message)
	}
	return snapshot, nil
}

// unmarkedSecrets returns what reaches a plan as plain values: the sensitive
// outputs of other roots, and whatever Terragrunt may have decrypted.
func unmarkedSecrets(plan runner.Plan, job *runner.Job) []string {
	found, inClear := job.Given.Secrets(), map[string]bool{}
	for _, outputs := range plan.Fetched {
		for _, one := range outputs {
			if one.Sensitive {
				found = append(found, one.Strings()...)
			}
			for _, text := range one.Strings() {
				inClear[text] = true
			}
		}
	}
	r := job.Root
	if r.Unit == nil || plan.Snapshot == nil {
		return found
	}
	for name, given := range planitem.Variables(plan.Snapshot).Entries() {
		usual := r.DefaultOf(name)
		// Terragrunt hands a list or map to a variable without a type as JSON.
		for _, text := range chain.StringsWithin(cmp.Or(compare.DecodeJSON(given), given)) {
			if r.Unit.MayBeDecrypted(text) && !inClear[text] && !slices.Contains(usual, text) {
				found = append(found, text)
			}
		}
	}
	return found
}
