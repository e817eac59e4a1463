package main

import (
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// renderedPillars reads the parameters of some hosts from the output of fleetdiff render, and counts all its hosts.
func renderedPillars(output []byte, hosts []string) (map[string]*value.Value, int, error) {
	pillars, total := map[string]*value.Value{}, 0
	decoder := value.NewJSONDecoder(output)
	_, err := decoder.ReadToken()
	for ; err == nil && decoder.PeekKind() == '"'; total++ {
		var name string
		if name, err = decoder.ReadKey(); err != nil {
			break
		}
		if !slices.Contains(hosts, name) {
			err = decoder.SkipValue()
			continue
		}
		var host *value.Value
		host, err = decoder.ReadTree()
		pillars[name] = host.Get("data", "parameters")
	}
	return pillars, total, err
}

// agree names the first key at which two pillars differ.
func agree(ours, theirs *value.Value, path ...string) error {
	if !ours.Is(value.Map) || !theirs.Is(value.Map) {
		if ours == nil || !value.Equal(ours, theirs) {
			return fmt.Errorf("they disagree at %s: fleetdiff has %.200s, the peer %.200s",
				strings.Join(path, ":"), ours.AppendJSON(nil), theirs.AppendJSON(nil))
		}
		return nil
	}
	for key, pair := range value.Zip(ours, theirs) {
		// Each dialect of reclass describes the node in its own way.
		if key != "_reclass_" {
			if err := agree(pair.Before, pair.After, append(path, key)...); err != nil {
				return err
			}
		}
	}
	return nil
}
