package gitlab

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// settle publishes outcomes, any of which may ask to be called again later.
func (d *fixture) settle(outcomes ...forge.Outcome) {
	d.t.Helper()
	for _, outcome := range outcomes {
		err := d.try(d.mr, outcome)
		if later, waits := errors.AsType[*forge.Later](err); err != nil && (!waits || later.Cause != nil) {
			d.t.Fatal(err)
		}
	}
}

func (d *fixture) expectMergeable(want bool, when string) {
	d.t.Helper()
	if d.mr.Mergeable() != want {
		d.t.Errorf("%s, mergeable is %v; the pipelines are %q", when, !want, d.server.Pipelines())
	}
}

func (d *fixture) push(branch string, files testenv.Files) {
	testenv.Branch(d.t, d.project.Dir, branch, files)
	d.project.Pushed(branch)
}

func TestAPassLeavesAPipelineThatRanNothingAsItWas(t *testing.T) {
	for name, test := range map[string]struct {
		ci      fake.CI
		version string
	}{
		"invalid":       {fake.InvalidCI, "18.9.0"},
		"invalid on 19": {fake.InvalidCI, "19.7.0"},
		"skipped":       {fake.SkippedCI, "18.9.0"},
		"only manual":   {fake.ManualCI, "18.9.0"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, test.ci, Settings{})
			d.server.Version = test.version
			before := d.server.Pipelines()
			d.publish(running, blocked, running, passed)
			if after := d.server.Pipelines(); !slices.Equal(before, after) || d.mr.Mergeable() {
				t.Errorf("the pipelines were %q, and are %q", before, after)
			}
			d.mr.PostStatus(fake.Developer, "fleetdiff !1", "success")
			if test.version < "19" {
				d.publish(passed)
				d.expectMergeable(false, "after a forged status")
			}
		})
	}
}

func TestTheVerdictDecidesWhereSkippedPipelinesMayMerge(t *testing.T) {
	d := newFixture(t, fake.SkippedCI, Settings{})
	d.project.Group.SkippedPipelinesPass = true
	for _, outcome := range []forge.Outcome{running, blocked, passed} {
		d.publish(outcome)
		d.expectMergeable(outcome.Report == passed.Report, "with a skipped pipeline")
	}
}

func TestAThreadBlocksWheneverTheStatusIsRefused(t *testing.T) {
	for name, refuse := range map[string]func(*fixture){
		"protected source branch": func(d *fixture) { d.project.Protected = []string{"topic"} },
		"archived pipeline":       func(d *fixture) { d.mr.ArchivePipeline() },
		"fork":                    func(d *fixture) { d.mr = d.project.OpenFromFork(fake.Developer, "topic") },
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, fake.BranchPipelines, Settings{})
			d.project.Group.ThreadsMustBeResolved = true // which the project's own setting does not show
			refuse(d)
			if err := d.try(d.mr, blocked); err != nil {
				t.Error(err)
			}
			d.expectMergeable(false, "when blocked")
			if comments := d.mr.BotComments(); !strings.Contains(comments[0].Body, "could not set its status") {
				t.Errorf("the summary hides it:\n%s", comments[0].Body)
			}
			d.publish(passed)
			d.expectMergeable(true, "after a pass")
		})
	}
}

func TestABlockReachesATrainThatSquashes(t *testing.T) {
	d := newFixture(t, fake.MergedResultsPipelines, Settings{})
	d.publish(passed)
	finish := make(chan struct{})
	d.project.Jobs = []fake.Job{{Name: "slow", Run: func(map[string]string) bool { <-finish; return true }}}
	if !d.mr.AddToTrain() {
		t.Error("a passing change cannot join the train")
	}
	d.publish(blocked)
	close(finish)
	if await(t, func() bool { return !d.mr.OnTrain() }); d.mr.Merged() {
		t.Error("the train merged a blocked change")
	}
}

func TestTheBotMakesNoPipelineWhileCIMayStillStartOne(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{PipelineWait: time.Hour})
	d.settle(running, blocked, passed)
	if pipelines := d.server.Pipelines(); len(pipelines) > 0 {
		t.Errorf("the bot made %q", pipelines)
	}
}

func TestTheBotNeverStandsInForAProjectsCI(t *testing.T) {
	ciFile := testenv.Files{".gitlab-ci.yml": "test: {script: make}\n"}
	for name, arrange := range map[string]func(*fixture){
		"the pipeline is late": func(d *fixture) { d.push("topic", ciFile) },
		"the change removes CI": func(d *fixture) {
			testenv.Commit(d.t, d.project.Dir, "Add CI", ciFile)
			d.push("topic", testenv.Files{".gitlab-ci.yml": testenv.Deleted})
		},
		"the file is elsewhere": func(d *fixture) { d.project.CIConfigPath = "ci.yml@ops/ci" },
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, fake.NoCI, Settings{})
			arrange(d)
			d.settle(running, passed)
			d.expectMergeable(false, "with no pipeline")
			d.mr.StartPipeline(fake.BranchPipelines)
			d.publish(passed)
			d.expect("success", true)
		})
	}
}

func TestAPassDoesNotHideAFailedPipelineWithALowerID(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	commit := d.mr.BeginPipeline(fake.InvalidCI)
	d.publish(running)
	commit()
	d.settle(passed)
	d.expectMergeable(false, "with a failed pipeline behind the bot's")
}

func TestABranchPipelineThatNoLongerCountsIsNotCanceled(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	d.publish(running)
	d.mr.StartPipeline(fake.MergedResultsPipelines)
	d.publish(passed)
	if got := d.server.Pipelines(); !slices.Equal(got, []string{"push success", "merge_request_event success"}) {
		t.Errorf("the pipelines are %q", got)
	}
}

func TestAForgedPassIsReplacedDuringARun(t *testing.T) {
	for name, next := range map[string]forge.Outcome{"still running": running, "blocked": blocked} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, fake.BranchPipelines, Settings{})
			d.publish(running)
			d.mr.PostStatus(fake.Developer, "fleetdiff !1", "success")
			d.publish(next)
			if status := d.mr.Status(); status.Author != fake.Bot || d.mr.Mergeable() {
				t.Errorf("the status is %+v, and the pipelines are %q", status, d.server.Pipelines())
			}
		})
	}
}

func TestABlockDoesNotWaitForItsComment(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	d.publish(passed)
	d.server.SetTraps(&fake.Trap{Method: "PUT", Path: "/notes", Times: 99, Fault: fake.Fail(http.StatusBadGateway)})
	if err := d.try(d.mr, blocked); err == nil {
		t.Error("the comment's failure was not reported")
	}
	d.expect("failed", false)
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("waited in vain")
		}
	}
}
