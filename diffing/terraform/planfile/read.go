// Package planfile reads the plans that a file holds, as JSON, as text or within a CI log.
package planfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/planjson"
	"fleetdiff/diffing/terraform/planlog"
	"fleetdiff/diffing/terraform/plantext"
)

// A Plan is one root's plan in a file.
type Plan struct {
	// Root is what the file calls the root, if anything.
	Root string
	// Snapshot is nil if the file speaks of the root, but holds neither its plan nor an error.
	Snapshot *engine.Snapshot

	isJSON bool
	// refreshed tells two roots apart whose plans read alike.
	refreshed string
}

var (
	streamedPlan = regexp.MustCompile(`^\{\s*"@level"`)
	// jsonStart matches a plan's first key, also once a tool such as jq has sorted them.
	jsonStart = regexp.MustCompile(
		`\{\s*"(?:format_version|action_invocations|applyable|checks|complete|configuration)"\s*:`)
	errUnreadJSON = errors.New("it holds the JSON of a plan whose start cannot be found; " +
		"pass that as a file of its own")
	errNoPlan = errors.New("this is not a plan: " +
		"it has no resource changes, no `Plan:` line and no `No changes.` line")
)

// Read is ReadAll for what must be one plan.
func Read(data []byte) (*engine.Snapshot, error) {
	plans, err := ReadAll(context.Background(), data)
	if err != nil {
		return nil, err
	}
	if len(plans) > 1 {
		return nil, errors.New("there is more than one plan here")
	}
	return plans[0].Snapshot, nil
}

// ReadAll reads the output of show -json, or the text that plan prints in any version, by itself or within a CI log.
// It returns a plan for each root, and at least one with a snapshot. A plan that failed has Problems.
func ReadAll(ctx context.Context, data []byte) ([]Plan, error) {
	start := bytes.TrimLeft(data, " \t\r\n")
	switch {
	case len(start) == 0:
		return nil, errors.New("the plan is empty; the command that should have made it probably failed")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("tfplan")):
		return nil, errors.New("this is a binary plan, which only the program that made it can read; " +
			"pass the output of `show -json` for it")
	case streamedPlan.Match(start[:min(len(start), 100)]):
		return nil, errors.New("this is the progress log of `plan -json`, which holds no values; " +
			"use `plan -out=FILE` and then `show -json FILE`")
	case start[0] != '{':
		return readLog(ctx, data, errNoPlan)
	}
	snapshot, length, err := planjson.Read(ctx, data)
	switch {
	case length > 0 && len(bytes.TrimSpace(data[length:])) > 0:
		return readLog(ctx, data, cmp.Or(err, errNoPlan))
	case err != nil:
		return nil, err
	}
	return []Plan{{Snapshot: snapshot}}, nil
}

// maxRoots is how many plans one log may hold.
const maxRoots = 5000

func readLog(ctx context.Context, data []byte, noPlan error) ([]Plan, error) {
	streams, err := planlog.Split(ctx, data)
	if err != nil {
		return nil, err
	}
	var plans []Plan
	var unread []string
	for _, stream := range streams {
		texts, err := plantext.Read(ctx, stream.Lines)
		if err != nil {
			return nil, err
		}
		var own []Plan
		for _, text := range texts {
			found, err := readLogged(ctx, text)
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				return nil, err
			}
			if own = append(own, found...); len(plans)+len(own) > maxRoots {
				return nil, fmt.Errorf("it holds more than the limit of %d plans", maxRoots)
			}
			unread = append(unread, text.Other...)
		}
		if len(own) == 0 && stream.IsRoot {
			own = []Plan{{}}
		}
		for _, plan := range withoutRepeats(withoutMentions(own)) {
			plan.Root = cmp.Or(stream.Name, plan.Root)
			plans = append(plans, plan)
		}
	}
	if !slices.ContainsFunc(plans, func(plan Plan) bool { return plan.Snapshot != nil }) {
		return nil, noPlan
	}
	return plans, checkUnread(unread, plans)
}

var changesKey = []byte(`"resource_changes":`)

// readLogged returns the plan that a stretch of a log prints as text, if any, and those that it prints as JSON.
func readLogged(ctx context.Context, text *plantext.Plan) ([]Plan, error) {
	var plans []Plan
	if snapshot := textSnapshot(text); snapshot != nil || len(text.Refreshed) > 0 || text.Announced {
		refreshed := strings.Join(slices.Sorted(slices.Values(text.Refreshed)), "\n")
		plans = append(plans, Plan{Root: text.Title, Snapshot: snapshot, refreshed: refreshed})
	}
	if !slices.ContainsFunc(text.Other, func(line string) bool { return strings.Contains(line, `"format_version"`) }) {
		return plans, nil
	}
	rest := []byte(strings.Join(text.Other, "\n"))
	for at := jsonStart.FindIndex(rest); at != nil && len(plans) <= maxRoots; at = jsonStart.FindIndex(rest) {
		if bytes.Contains(rest[:at[0]], changesKey) {
			return nil, errUnreadJSON
		}
		snapshot, length, err := planjson.Read(ctx, rest[at[0]:])
		if err != nil && !errors.Is(err, planjson.ErrNotPlan) {
			return nil, fmt.Errorf("in the JSON within the log: %w", err)
		}
		if rest = rest[at[0]+length:]; err == nil {
			plans = append(plans, Plan{Root: text.Title, Snapshot: snapshot, isJSON: true})
		}
	}
	if len(plans) <= maxRoots && bytes.Contains(rest, changesKey) {
		return nil, errUnreadJSON
	}
	// The lines about refreshing may be all that a job prints of a plan before its JSON.
	if len(plans) > 1 && plans[0].Snapshot == nil {
		return plans[1:], nil
	}
	return plans, nil
}

// textSnapshot returns nil for text that holds neither a plan nor an error.
func textSnapshot(text *plantext.Plan) *engine.Snapshot {
	problems := ReadErrors(text.Other, "")
	if len(problems) == 0 && text.Failed {
		problems = []engine.Problem{{Message: planitem.ProblemErrored}}
	}
	for i, problem := range problems {
		// The text does not say where in the repository the plan ran.
		if problem.File != "" {
			message := fmt.Sprintf("%s (`%s:%d`)", problem.Message, problem.File, problem.Line)
			problems[i] = engine.Problem{Message: message}
		}
	}
	if len(problems) == 0 && !text.Found {
		return nil
	}
	snapshot := &engine.Snapshot{Problems: problems, Items: append(text.Items, idleObjects(text)...)}
	if len(problems) == 0 {
		snapshot.Notes, snapshot.Warnings = text.Notes, readFailedChecks(text.Other)
	}
	planitem.Distinguish(snapshot.Items)
	return snapshot
}

// idleObjects returns the objects that were refreshed and do not change, so that a share is of all objects.
func idleObjects(text *plantext.Plan) (idle []engine.Item) {
	listed := map[string]bool{}
	for _, item := range text.Items {
		if item.Planned.Subject != engine.DriftedObject {
			listed[item.Address], listed[item.Planned.MovedFrom] = true, true
		}
	}
	for _, line := range text.Refreshed {
		address, _, isObject := strings.Cut(line, plantext.Refreshing+"[id=")
		isData := len(planitem.AddressNames(address))%2 == 1 // a data source has one more name
		if isObject && !isData && !listed[address] && !strings.Contains(address, " (") {
			listed[address] = true
			idle = append(idle, engine.Item{Address: address, Planned: &engine.Planned{}})
		}
	}
	return idle
}
