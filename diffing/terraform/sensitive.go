package terraform

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/runner"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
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
	found = append(found, liveSecrets(r, plan)...)
	if r.Unit == nil {
		return found
	}
	for name, given := range plan.Variables.Entries() {
		usual := r.DefaultOf(name)
		// Terragrunt hands a list or map to a variable without a type as JSON.
		for _, text := range planitem.SecretsIn(cmp.Or(compare.DecodeJSON(given), given)) {
			if r.Unit.MayBeDecrypted(text) && !inClear[text] && !slices.Contains(usual, text) {
				found = append(found, text)
			}
		}
	}
	return found
}

// A stateModule is a module of the state that plan JSON starts from.
type stateModule struct {
	Resources []struct {
		Type   string `json:"type"`
		Name   string `json:"name"`
		Values struct {
			Outputs jsontext.Value `json:"outputs"`
		} `json:"values"`
	} `json:"resources"`
	Children []stateModule `json:"child_modules"`
}

// liveSecrets returns the sensitive outputs that a plan read from the states of other roots.
// terraform_remote_state drops their marks, so only the code of those roots tells which they are.
func liveSecrets(r *source.Root, plan runner.Plan) (found []string) {
	reads := plan.ReadSoFar
	if plan.JSON != nil {
		reads = stateReads(plan.JSON)
	}
	if len(reads) == 0 {
		return nil
	}
	isSecret := r.TakesSensitiveOutput()
	for reader, instances := range reads {
		for _, outputs := range instances {
			for name, output := range outputs.Entries() {
				if isSecret(reader, name) {
					found = append(found, planitem.SecretsIn(output)...)
				}
			}
		}
	}
	return found
}

// stateReads returns the outputs that each terraform_remote_state has in a plan's JSON, by its name.
func stateReads(document []byte) map[string][]*value.Value {
	const reader = "terraform_remote_state"
	if !bytes.Contains(document, []byte(reader)) {
		return nil
	}
	var plan struct {
		Prior struct {
			Values struct {
				Root stateModule `json:"root_module"`
			} `json:"values"`
		} `json:"prior_state"`
	}
	_ = json.Unmarshal(document, &plan) // it has been read as a plan
	reads := map[string][]*value.Value{}
	for modules := []stateModule{plan.Prior.Values.Root}; len(modules) > 0; modules = modules[1:] {
		modules = append(modules, modules[0].Children...)
		for _, resource := range modules[0].Resources {
			if resource.Type == reader {
				outputs, _ := value.FromJSON(resource.Values.Outputs) // a state may have none
				reads[resource.Name] = append(reads[resource.Name], outputs)
			}
		}
	}
	return reads
}
