package ci

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
)

// acceptVariable stands in for the accept command, which no job can hear. Only
// Maintainers can set a project's variables.
const acceptVariable = "FLEETDIFF_ACCEPT"

// acceptance names these findings, on this change into this branch alone.
func (p *Pipeline) acceptance(verdict report.Verdict) string {
	return fmt.Sprintf("%d-%.8x", p.Number, sha256.Sum256([]byte(p.Project+"\x00"+p.Target+"\x00"+verdict.Fingerprint)))
}

// accept lifts the block if the variable names it.
func (p *Pipeline) accept(verdict *report.Verdict) {
	given := strings.Fields(strings.ReplaceAll(p.env(acceptVariable), ",", " "))
	if !verdict.Pass && slices.Contains(given, p.acceptance(*verdict)) {
		verdict.Pass, verdict.AcceptedBy = true, acceptVariable
	}
}

// SayHowToAccept logs the way past a block, if there is a block.
func (r *Run) SayHowToAccept(verdict report.Verdict) {
	if !verdict.Pass {
		r.logf("to accept these findings, a Maintainer sets the CI variable %s=%s and runs this job again",
			acceptVariable, r.acceptance(verdict))
	}
}
