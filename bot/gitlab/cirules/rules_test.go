package cirules

import (
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestExpressionsInAMergeRequestPipeline(t *testing.T) {
	for expression, want := range map[string]Answer{
		`$CI_MERGE_REQUEST_IID`:                                      Yes,
		`$CI_COMMIT_BRANCH`:                                          No,
		`$CI_COMMIT_BRANCH == null`:                                  Yes,
		`$CI_COMMIT_BRANCH == ""`:                                    No,
		`$CI_PIPELINE_SOURCE != 'merge_request_event'`:               No,
		`$CI_MERGE_REQUEST_TARGET_BRANCH_NAME =~ /^MAIN$|a\/b/i`:     Yes,
		`$CI_COMMIT_REF_NAME !~ /^release/`:                          Yes,
		`$CI_MERGE_REQUEST_IID || $CI_COMMIT_TAG && $NOT_SET`:        Yes,
		`($CI_MERGE_REQUEST_IID || $CI_COMMIT_TAG) && $NOT_SET`:      No,
		`$CI_MERGE_REQUEST_TITLE =~ /^Draft/`:                        Maybe,
		`$CI_MERGE_REQUEST_TITLE =~ /^Draft/ && $CI_COMMIT_BRANCH`:   No,
		`$CI_MERGE_REQUEST_LABELS == "a && b" || $CI_DEFAULT_BRANCH`: Yes,
		`($CI`: Maybe, `$CI ==`: Maybe, `$CI $CI`: Maybe, `"`: Maybe, ``: Maybe, `$CI =~ /(/`: Maybe,
	} {
		if got := MergeRequest("main").evaluate(expression); got != want {
			t.Errorf("%s is %d, want %d", expression, got, want)
		}
	}
}

func TestWhereAJobCounts(t *testing.T) {
	const workflow = "workflow: {rules: [{when: always}]}\n"
	for source, want := range map[string][2]Answer{ // in a branch pipeline, and in a merge request's
		"job: {}":            {Yes, No},
		workflow + "job: {}": {Yes, Yes},
		workflow + "job: {except: [merge_requests]}":                                          {Yes, No},
		"job: {only: [merge_requests, main]}":                                                 {No, Yes},
		"job: {only: {refs: [/.*/]}}":                                                         {Yes, Yes},
		"job: {only: {changes: [a]}}":                                                         {Maybe, Maybe},
		"job: {when: manual}":                                                                 {No, No},
		"job: {allow_failure: {exit_codes: 1}}":                                               {No, No},
		"job: {rules: [{if: $CI_COMMIT_BRANCH}]}":                                             {Yes, No},
		"job: {rules: [{changes: [a]}]}":                                                      {Maybe, Maybe},
		"job: {rules: [{changes: [a]}, {when: always}]}":                                      {Yes, Yes},
		"job: {rules: [[{if: $CI_MERGE_REQUEST_ID, allow_failure: true}], {when: manual}]}":   {Yes, No},
		"variables: {A: {value: b}}\njob: {variables: {C: b}, rules: [{if: $A == $C && $A}]}": {Yes, Yes},
	} {
		var config map[string]any
		if err := yaml.Unmarshal([]byte(source), &config); err != nil {
			t.Fatal(err)
		}
		got := [2]Answer{Config(config).Counts("job", Branch("main")),
			Config(config).Counts("job", MergeRequest("main"))}
		if got != want {
			t.Errorf("got %d, want %d, for:\n%s", got, want, source)
		}
	}
}
