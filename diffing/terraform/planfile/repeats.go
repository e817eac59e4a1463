package planfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/digest"
)

// withoutMentions drops the roots that a log only names in one place, if it has their plans in another.
func withoutMentions(plans []Plan) []Plan {
	planned := map[string]bool{}
	for _, plan := range plans {
		planned[plan.Root] = planned[plan.Root] || plan.Snapshot != nil
	}
	return slices.DeleteFunc(plans, func(plan Plan) bool {
		return plan.Snapshot == nil && plan.refreshed == "" && planned[plan.Root]
	})
}

// withoutRepeats serves logs that print one plan twice, as plan followed by show does. Of text and JSON, JSON stays.
func withoutRepeats(plans []Plan) []Plan {
	type entry struct {
		Plan
		actions, values string
		// paired is set once the plan has been seen in both forms.
		paired bool
	}
	var kept []entry
	for _, plan := range plans {
		next := entry{Plan: plan}
		next.actions, next.values = digests(plan)
		i := slices.IndexFunc(kept, func(earlier entry) bool {
			switch {
			case plan.Root != "" && plan.Root != earlier.Root:
				return false
			case plan.Snapshot == nil:
				return plan.refreshed == earlier.refreshed
			case plan.isJSON != earlier.isJSON:
				return !earlier.paired && next.actions == earlier.actions
			}
			return next.values == earlier.values && (plan.refreshed == "" || plan.refreshed == earlier.refreshed)
		})
		switch {
		case i < 0:
			kept = append(kept, next)
		case plan.Snapshot != nil && plan.isJSON != kept[i].isJSON:
			kept[i].paired = true
			if plan.isJSON {
				kept[i].Snapshot, kept[i].isJSON, kept[i].values = plan.Snapshot, true, next.values
			}
		}
	}
	plans = nil
	for _, one := range kept {
		plans = append(plans, one.Plan)
	}
	return plans
}

// digests sums up a plan: by what it does to which objects, on which text and JSON agree, and by all that it says.
func digests(plan Plan) (actions, values string) {
	if plan.Snapshot == nil {
		return "", ""
	}
	var done, said []string
	for _, item := range plan.Snapshot.Items {
		planned := item.Planned
		line := fmt.Sprint(item.Address, " ", planned.Action)
		if planned.Action != "" && (planned.Subject == engine.Object || planned.Subject == engine.UnreadObjects) {
			done = append(done, line)
		}
		if plan.isJSON || planned.Action != "" || planned.MovedFrom != "" || planned.Imported {
			said = append(said, string(item.Value.AppendJSON(planned.Prior.AppendJSON([]byte(line)))))
		}
	}
	for _, problem := range plan.Snapshot.Problems {
		done = append(done, problem.Message)
	}
	slices.Sort(done)
	actions = digest.Of(done...)
	return actions, digest.Of(slices.Concat(said, plan.Snapshot.Notes, []string{actions})...)
}

var destruction = regexp.MustCompile(`# (\S+) (?:will be destroyed|must be replaced)|` +
	`Plan: \d+ to .* (\d{1,9}) to destroy`)

// checkUnread refuses a log whose other lines tell of destruction that none of the plans has. They are
// those of a root whose prefix was not understood.
func checkUnread(lines []string, plans []Plan) error {
	destroyed, most := map[string]bool{}, 0
	for _, plan := range plans {
		if plan.Snapshot == nil {
			continue
		}
		for _, item := range plan.Snapshot.Items {
			if action := item.Planned.Action; action == report.Delete || action == report.Replace {
				destroyed[item.Address] = true
				most++
			}
		}
	}
	for _, line := range lines {
		line = strings.TrimSpace(line)
		// Totals at the start of a line were read, and JSON may quote anything.
		if !strings.Contains(line, "destroy") && !strings.Contains(line, "replaced") ||
			strings.HasPrefix(line, "Plan: ") || strings.HasPrefix(line, `"`) ||
			strings.Contains(line, `"format_version"`) {
			continue
		}
		match := destruction.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if count, _ := strconv.Atoi(match[2]); count > most || match[1] != "" && !destroyed[match[1]] {
			return errors.New("it tells of objects being destroyed outside any plan that could be read; " +
				"if it holds several plans, pass each root's as a file of its own")
		}
	}
	return nil
}
