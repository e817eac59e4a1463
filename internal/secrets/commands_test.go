package secrets

import (
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/config"
)

func TestACommandIsFoundAnywhereInALongLine(t *testing.T) {
	rules := NewRules(config.Secrets{})
	for before := maxCommandWords - 6; before <= maxCommandWords+1; before++ {
		line := strings.Repeat("word ", before) + "sshpass -p Kq81xw ssh db" + strings.Repeat(" word", maxCommandWords)
		isPassword := func(f finding) bool { return line[f.start:f.end] == "Kq81xw" }
		if !slices.ContainsFunc(rules.scan(t.Context(), line, byStructure), isPassword) {
			t.Errorf("after %d words, the password is not found", before)
		}
	}
}
