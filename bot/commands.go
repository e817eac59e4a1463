package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/command"
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/selector"
)

const (
	maxCommandsPerMinute = 10
	maxTrusted           = 20 + maxDependencies
	// A reply that cannot be posted for this long is dropped.
	replyLife = time.Hour
)

const helpText = "**fleetdiff** takes these commands, each on a line of its own:\n\n" +
	"- `fleetdiff rerun` checks the change again. It needs a Developer.\n" +
	"- `fleetdiff rerun SELECTORS` also checks the hosts that you name: `web01.example.org`, `db*`, `re:^cp\\d+`, " +
	"`O:role`, `P:profile`, `C:class` or `R:type`. A `Hosts:` line in a commit message or the description " +
	"does the same.\n" +
	"- `fleetdiff accept` lifts the block for as long as the blocking findings stay the same. " +
	"It needs a Maintainer.\n" +
	"- `fleetdiff help` shows this."

// handleCommands acts on new commands. Their effect and their replies are saved in
// one transaction, so each takes effect once.
func (r *reconciler) handleCommands(ctx context.Context) error {
	known := r.known
	comments, err := r.review.Comments(ctx, func(id, text string) bool {
		return !slices.Contains(known.Handled, id) && len(command.Parse(text, r.options.Aliases)) > 0
	})
	if err != nil {
		return err
	}
	for _, comment := range comments {
		role, err := r.role(ctx, comment.Author)
		if err != nil {
			return err
		}
		if comment.Commit == "" && known.CommentsHead == r.change.Head {
			comment.Commit = known.CommentsHead // the head was the same when the comments were last read
		}
		known.Handled = append(known.Handled, comment.ID)
		allowed := role >= forge.Developer && r.withinRate(comment)
		zerolog.Ctx(ctx).Info().Str("user", comment.Author.Name).Str("comment", comment.ID).Bool("allowed", allowed).
			Msg("read a command")
		if allowed {
			r.execute(comment, role)
		}
	}
	known.CommentsHead, known.CommentsDependencies = r.change.Head, nil
	for _, d := range r.dependencies {
		if d.review != nil {
			known.CommentsDependencies = append(known.CommentsDependencies, d.Commit)
		}
	}
	return nil
}

// withinRate counts a command. Only the first past the limit is told so.
func (r *reconciler) withinRate(comment forge.Comment) bool {
	recent := slices.DeleteFunc(r.known.CommandTimes, func(at time.Time) bool { return time.Since(at) > time.Minute })
	r.known.CommandTimes = recent
	if len(recent) <= maxCommandsPerMinute {
		r.known.CommandTimes = append(recent, time.Now())
	}
	if len(recent) == maxCommandsPerMinute {
		r.queueReply(comment, fmt.Sprintf("**fleetdiff** takes at most %d commands a minute on one change. "+
			"Wait a minute, and comment again.", maxCommandsPerMinute))
	}
	return len(recent) < maxCommandsPerMinute
}

func (r *reconciler) execute(comment forge.Comment, role forge.Role) {
	if comment.Edited {
		r.queueReply(comment, "**fleetdiff** takes no command from a comment that was edited. Write it in a new one.")
		return
	}
	var replies []string
	for _, given := range command.Parse(comment.Text, r.options.Aliases) {
		reply := helpText
		switch given.Verb {
		case command.Rerun:
			reply = r.rerun(comment, given.Selectors)
		case command.Accept:
			reply = r.accept(comment, role)
		}
		if reply != "" && !slices.Contains(replies, reply) {
			replies = append(replies, reply)
		}
	}
	r.queueReply(comment, strings.Join(replies[:min(len(replies), 3)], "\n\n"))
}

func (r *reconciler) queueReply(comment forge.Comment, text string) {
	comment.Text = ""
	r.known.Replies = append(r.known.Replies, store.Reply{To: comment, Text: text, Since: time.Now()})
}

// rerun returns a reply, if there is more to say than yes.
func (r *reconciler) rerun(comment forge.Comment, selectors []string) string {
	if _, err := selector.Parse(selectors); err != nil {
		return "**fleetdiff** did not run:\n\n" + forge.Verbatim(err.Error())
	}
	// The commenter vouches for the code that they could see, never for what was pushed since.
	if comment.Commit != "" {
		r.trust(comment.Commit)
	}
	if comment.Commit != "" && comment.Commit == r.known.CommentsHead {
		r.trust(r.known.CommentsDependencies...)
	}
	r.known.CommandHosts, r.known.Retries, r.automatic = selectors, 0, false
	r.run, r.report = nil, nil
	return ""
}

func (r *reconciler) trust(commits ...string) {
	for _, commit := range commits {
		trusted := slices.DeleteFunc(r.known.Trusted, func(other string) bool { return other == commit })
		r.known.Trusted = append(trusted[max(0, len(trusted)-maxTrusted):], commit)
	}
}

func (r *reconciler) accept(comment forge.Comment, role forge.Role) string {
	const refused = "**fleetdiff** did not accept the change: "
	isCommenter := func(user forge.User) bool { return user.ID == comment.Author.ID }
	switch {
	case role < forge.Maintainer:
		return refused + "that needs a Maintainer."
	case r.report == nil || r.known.Shown != r.run.ID || comment.Commit != r.change.Head:
		return refused + "its newest commit had no result when you wrote. Read the result once it is there, " +
			"and comment again."
	case r.report.Verdict.Pass:
		return "**fleetdiff** does not block this change, so there is nothing to accept."
	case r.run.Waits():
		return refused + "it depends on a change that has not merged, so the result does not say what it would " +
			"do alone. Merge that one first, or remove the `Depends-On:` line."
	case !r.run.AuthorMayAccept && (isCommenter(r.change.Author) || slices.ContainsFunc(r.change.Owners, isCommenter)):
		return refused + "it is your own. Ask another Maintainer, or set `gate.author_may_accept`."
	}
	by := comment.Author.Name
	if by == "" {
		by = "account " + comment.Author.ID
	}
	r.known.Acceptance = store.Acceptance{By: by, Findings: r.report.Verdict.Fingerprint}
	return ""
}

// postReplies posts the queued replies, and keeps those that it could not post.
func (r *reconciler) postReplies(ctx context.Context) error {
	if len(r.known.Replies) == 0 {
		return nil
	}
	var errs []error
	r.known.Replies = slices.DeleteFunc(r.known.Replies, func(reply store.Reply) bool {
		err := r.review.Reply(ctx, reply.To, reply.Text)
		errs = append(errs, err)
		return err == nil || time.Since(reply.Since) > replyLife
	})
	return errors.Join(append(errs, r.save(ctx, nil))...)
}
