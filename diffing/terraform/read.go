package terraform

import (
	"bytes"
	"errors"
	"regexp"

	"fleetdiff/diffing/engine"
)

var streamedPlan = regexp.MustCompile(`^\{\s*"@level"`)

// ReadPlan reads the output of show -json, or the text that plan prints in any
// version, by itself or within a CI log. A plan that failed has Problems.
func ReadPlan(data []byte) (*engine.Snapshot, error) {
	start := bytes.TrimLeft(data, " \t\r\n")
	switch {
	case len(start) == 0:
		return nil, errors.New("the plan is empty; the command that should have made it probably failed")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("tfplan")):
		return nil, errors.New("this is a binary plan, which only the program that made it can read; pass the output of `show -json` for it")
	case streamedPlan.Match(start[:min(len(start), 100)]):
		return nil, errors.New("this is the progress log of `plan -json`, which holds no values; use `plan -out=FILE` and then `show -json FILE`")
	case start[0] == '{':
		return readLoggedJSON(data)
	}
	return readTextPlan(string(data))
}

// readLoggedJSON reads the plan at the start of data. A log may go on after it, and repeat it.
func readLoggedJSON(data []byte) (*engine.Snapshot, error) {
	snapshot, length, err := readJSONPlan(data)
	if err != nil {
		return nil, err
	}
	if rest := bytes.ReplaceAll(data[length:], bytes.TrimSpace(data[:length]), nil); jsonStart.Match(rest) {
		return nil, errors.New("there is more than one plan here; pass each root's plan as a file of its own")
	}
	return snapshot, nil
}
