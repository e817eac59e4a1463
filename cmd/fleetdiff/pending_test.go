package main

import (
	"regexp"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

func TestPendingLeadsWithTheDisksOfADirtyMain(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	testenv.Program(t, "tofu")
	outcome := testenv.Fleetdiff(t, testenv.Generate(t, "terraform/make-repo"), nil, "pending")
	want := regexp.MustCompile(`(?s)^NOT CLEAN 1 of 6 roots has pending changes: ` +
		`1 to delete, 4 to replace, 1 to create, 15 to update\n\n[^\n]*\n` +
		`  replace [^\n]*disk\[0-1\][^\n]*From commit.*GL_KERNEL_VERSION.*Likely cosmetic.*"TRUE"`)
	if outcome.Exit != 1 || !want.MatchString(outcome.Stdout) {
		t.Errorf("got %+v", outcome)
	}
}
