package replay

import (
	"math"
	"slices"
	"time"

	"fleetdiff/diffing/report"
)

// Version is the version of a result's JSON form.
const Version = 1

// A Result is what came of a replay. Like a Report, it holds no secrets.
type Result struct {
	Version  int      `json:"version"`
	Verified bool     `json:"verified"`
	Commits  []Commit `json:"commits"`
	Totals   Totals   `json:"totals"`
}

// Seconds is CPU time, to the millisecond.
type Seconds float64

func seconds(d time.Duration) Seconds { return Seconds(d.Seconds()).rounded() }

func (s Seconds) rounded() Seconds { return Seconds(math.Round(float64(s)*1000) / 1000) }

// Counts are what commits and totals have in common.
type Counts struct {
	Targets   int `json:"targets"`
	Evaluated int `json:"evaluated"`
	// Changed counts the affected targets, and Broken those among them that no longer render.
	Changed int `json:"changed"`
	Broken  int `json:"broken"`
	// Unchecked counts the targets on which the effect is not known: they are unchecked, or touched and failing.
	Unchecked int `json:"unchecked"`
	// CPU is that of judging the change, once WarmCPU has filled the cache from its base.
	CPU       Seconds `json:"cpu_seconds"`
	WarmCPU   Seconds `json:"warm_cpu_seconds"`
	VerifyCPU Seconds `json:"verify_cpu_seconds,omitzero"`
}

// A Commit is what fleetdiff makes of one commit.
type Commit struct {
	ID      string `json:"commit"`
	Subject string `json:"subject"`
	Counts
	// Unread are the changed files that no target reads.
	Unread []string `json:"unread,omitempty"`
	// Verdict is nil if the commit could not be run.
	Verdict *report.Verdict `json:"verdict,omitempty"`
	Error   string          `json:"error,omitempty"`
	// Failure is the report's first reason why a target is broken or not checked, if the commit is blocked.
	Failure string `json:"failure,omitempty"`
	// Missed are the targets on which evaluating everything shows more than the run did.
	Missed []string `json:"missed,omitempty"`
	// Unverified are those that could not be evaluated again, unless the run said so too and others could.
	Unverified []string `json:"unverified,omitempty"`
}

// Blocked reports whether the gate objects to the commit, even if the settings only comment.
func (c *Commit) Blocked() bool { return c.Verdict != nil && len(c.Verdict.Reasons) > 0 }

func (c *Commit) count(judged *report.Report) {
	c.Verdict, c.Targets = &judged.Verdict, len(judged.Targets)
	for _, target := range judged.Targets {
		c.Evaluated += oneIf(target.Evaluated)
		c.Changed += oneIf(target.State.Affected())
		c.Broken += oneIf(target.State == report.Broken)
		c.Unchecked += oneIf(target.State == report.Unchecked || target.State == report.Failing && target.Touched)
	}
	for _, failure := range judged.Failures {
		if c.Blocked() && c.Failure == "" && failure.State != report.Fixed {
			c.Failure = failure.Message
		}
	}
	for _, file := range judged.Files {
		if file.State == report.Unread {
			c.Unread = append(c.Unread, file.Path)
		}
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Totals sum the commits up. A target counts once for each commit.
type Totals struct {
	Commits int `json:"commits"`
	Blocked int `json:"blocked"`
	// NotRun counts the commits that have no verdict. They are no part of MedianCPU.
	NotRun int `json:"not_run"`
	Counts
	MedianCPU  Seconds `json:"median_cpu_seconds"`
	Unread     int     `json:"unread"`
	Missed     int     `json:"missed"`
	Unverified int     `json:"unverified"`
}

func total(commits []Commit) Totals {
	t := Totals{Commits: len(commits)}
	var costs []Seconds
	for _, c := range commits {
		t.Blocked += oneIf(c.Blocked())
		t.NotRun += oneIf(c.Verdict == nil)
		t.Targets += c.Targets
		t.Evaluated += c.Evaluated
		t.Changed += c.Changed
		t.Broken += c.Broken
		t.Unchecked += c.Unchecked
		t.CPU = (t.CPU + c.CPU).rounded()
		t.WarmCPU = (t.WarmCPU + c.WarmCPU).rounded()
		t.VerifyCPU = (t.VerifyCPU + c.VerifyCPU).rounded()
		t.Unread += len(c.Unread)
		t.Missed += len(c.Missed)
		t.Unverified += len(c.Unverified)
		if c.Verdict != nil {
			costs = append(costs, c.CPU)
		}
	}
	if n := len(costs); n > 0 {
		slices.Sort(costs)
		t.MedianCPU = ((costs[(n-1)/2] + costs[n/2]) / 2).rounded()
	}
	return t
}
