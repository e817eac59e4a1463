package gitlab

import (
	"net/http"
	"testing"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
	fake "fleetdiff/internal/testkit/gitlabfake"
)

func TestAnEmojiIsNoEdit(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	d.mr.React(d.mr.Comment(fake.Maintainer, "liked"))
	d.mr.EditNote(d.mr.Comment(fake.Maintainer, "harmless"), "edited")
	review, err := d.client.Review(t.Context(), forge.ID{Project: d.project.Path, Number: 1})
	if err != nil {
		t.Fatal(err)
	}
	comments, err := review.Comments(t.Context(), func(_, _ string) bool { return true })
	if err != nil || len(comments) != 2 || comments[0].Edited || !comments[1].Edited {
		t.Errorf("got %+v (%v)", comments, err)
	}
}

func TestANewTokensUserResolvesTheOldOnesThreads(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{Thread: threadAlways})
	d.project.ThreadsMustBeResolved = true
	d.publish(brokenAt("no b", report.Cause{File: "a.yml", Line: 2}))
	d.server.SignInAs(fake.User{ID: 9, Name: "project_bot_2", Level: 30})
	d.client.self.Store(0) // as after a restart
	d.publish(blocked)
	open := d.mr.Notes(func(note fake.Note) bool { return note.Resolvable && !note.Resolved })
	if len(open) != 1 || open[0].Author.ID != 9 {
		t.Errorf("the open threads are %+v", open)
	}
	d.publish(passed)
	d.expectMergeable(true, "after a pass")
}

func TestAProxysNotFoundIsNotGitLabs(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	d.server.SetTraps(&fake.Trap{Method: "GET", Path: "/members/", Times: 99, Fault: fake.Fail(http.StatusNotFound)})
	if role, err := d.client.Role(t.Context(), d.project.Path, user(fake.Developer.ID, "developer")); err == nil {
		t.Errorf("a Developer was given the role %d", role)
	}
}
