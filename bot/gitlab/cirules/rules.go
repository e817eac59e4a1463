// Package cirules works out which pipelines a GitLab CI configuration makes for a merge request,
// and which jobs can fail them. It reads the merged form, in which includes and extends are resolved.
package cirules

import (
	"maps"
	"slices"
	"strings"
)

// An Answer is Maybe if it depends on the merge request, as on its files or its title.
type Answer int

// The answers. "And" is the lesser of two, and "or" the greater.
const (
	No Answer = iota
	Maybe
	Yes
)

func answer(holds bool) Answer {
	if holds {
		return Yes
	}
	return No
}

// A Config is a merged CI configuration.
type Config map[string]any

// Jobs lists the jobs by name.
func (c Config) Jobs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(name string) bool {
		job := mapping(c[name])
		return strings.HasPrefix(name, ".") || job["script"] == nil && job["trigger"] == nil && job["run"] == nil
	})
}

// Admits says whether the workflow lets GitLab make a pipeline.
func (c Config) Admits(p Pipeline) Answer {
	rules := mapping(c["workflow"])["rules"]
	if rules == nil {
		return Yes
	}
	admits := func(rule map[string]any) bool { return rule["when"] != "never" }
	return p.with(c["variables"]).firstMatch(flatten(rules), admits)
}

// Counts says whether a pipeline, if it is made, has a job and must wait for it to pass.
func (c Config) Counts(name string, p Pipeline) Answer {
	job := mapping(c[name])
	p = p.with(c["variables"]).with(job["variables"])
	if job["rules"] != nil {
		return p.firstMatch(flatten(job["rules"]), func(rule map[string]any) bool {
			return setting("when", rule, job) != "never" && mustPass(setting("allow_failure", rule, job))
		})
	}
	if !mustPass(job["allow_failure"]) || job["when"] == "manual" && job["allow_failure"] == nil {
		return No
	}
	// Without workflow rules, a job that does not say when it runs is for branches and tags.
	only := answer(!p.forMergeRequest() || mapping(c["workflow"])["rules"] != nil)
	if job["only"] != nil {
		only = p.meetsPolicy(job["only"])
	}
	if job["except"] != nil {
		return min(only, Yes-p.meetsPolicy(job["except"]))
	}
	return only
}

func mustPass(allowFailure any) bool { return allowFailure == nil || allowFailure == false }

func setting(name string, rule, job map[string]any) any {
	if value, set := rule[name]; set {
		return value
	}
	return job[name]
}

// firstMatch says whether the first rule that matches is a wanted one.
func (p Pipeline) firstMatch(rules []any, wanted func(rule map[string]any) bool) Answer {
	if len(rules) == 0 {
		return No
	}
	rule, matches := mapping(rules[0]), Yes
	if expression, has := rule["if"].(string); has {
		matches = p.evaluate(expression)
	}
	if rule["changes"] != nil || rule["exists"] != nil {
		matches = min(matches, Maybe)
	}
	if matches == Yes {
		return answer(wanted(rule))
	}
	rest := p.firstMatch(rules[1:], wanted)
	if matches == No || rest == answer(wanted(rule)) {
		return rest
	}
	return Maybe
}

// meetsPolicy reads an "only" or an "except". Of their conditions, it knows the refs.
func (p Pipeline) meetsPolicy(policy any) Answer {
	conditions := mapping(policy)
	refs, hasRefs := conditions["refs"]
	switch {
	case conditions == nil:
		refs = policy
	case !hasRefs || len(conditions) > 1:
		return Maybe
	}
	met := No
	for _, ref := range flatten(refs) {
		text, _ := ref.(string)
		if strings.HasPrefix(text, "/") {
			met = max(met, p.evaluate("$CI_COMMIT_REF_NAME =~ "+text))
		}
		met = max(met, answer(slices.Contains(p.keywords, text)))
	}
	return met
}

func mapping(node any) map[string]any {
	found, _ := node.(map[string]any)
	return found
}

// flatten undoes the nesting that !reference leaves in a list.
func flatten(node any) (flat []any) {
	list, isList := node.([]any)
	if !isList {
		return []any{node}
	}
	for _, item := range list {
		flat = append(flat, flatten(item)...)
	}
	return flat
}
