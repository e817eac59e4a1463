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
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/selector"
)

const (
	maxCommandsPerMinute = 10
	maxTrusted           = 20
	// An answer that the forge would not take for this long is no longer of use.
	answerLife = time.Hour
)

const helpText = "**fleetdiff** takes these commands, each on a line of its own:\n\n" +
	"- `fleetdiff rerun` checks the change again. It needs a Developer.\n" +
	"- `fleetdiff rerun SELECTORS` also checks the hosts that you name: `web01.example.org`, `db*`, `re:^cp\\d+`, " +
	"`O:role`, `P:profile`, `C:class` or `R:type`. A `Hosts:` line in a commit message or the description does the same.\n" +
	"- `fleetdiff accept` lifts the block for as long as the blocking findings stay the same. It needs a Maintainer.\n" +
	"- `fleetdiff help` shows this."

// obey acts on new commands. Their effect and the answers that they are owed are
// saved together, so each takes effect once.
func (l *look) obey(ctx context.Context) error {
	known := l.known
	comments, err := l.forge.Comments(ctx, l.change, func(id, text string) bool {
		return !slices.Contains(known.Handled, id) && len(parseCommands(text, l.options.Aliases)) > 0
	})
	if err != nil {
		return err
	}
	for _, comment := range comments {
		role, err := l.role(ctx, comment.Author)
		if err != nil {
			return err
		}
		if comment.Commit == "" && known.Heard == l.change.Head {
			comment.Commit = known.Heard // it is new since a look at the same head
		}
		known.Handled = append(known.Handled, comment.ID)
		obeyed := role >= forge.Developer && l.withinRate(comment)
		zerolog.Ctx(ctx).Info().Str("user", comment.Author.Name).Str("comment", comment.ID).Bool("obeyed", obeyed).Msg("heard a command")
		if obeyed {
			l.carryOut(comment, role)
		}
	}
	known.Heard = l.change.Head
	return nil
}

// withinRate counts a command. Only the first past the limit is told so.
func (l *look) withinRate(comment forge.Comment) bool {
	recent := slices.DeleteFunc(l.known.Commanded, func(at time.Time) bool { return time.Since(at) > time.Minute })
	if l.known.Commanded = recent; len(recent) <= maxCommandsPerMinute {
		l.known.Commanded = append(recent, time.Now())
	}
	if len(recent) == maxCommandsPerMinute {
		l.owe(comment, fmt.Sprintf("**fleetdiff** takes at most %d commands a minute on one change. Wait a minute, and comment again.", maxCommandsPerMinute))
	}
	return len(recent) < maxCommandsPerMinute
}

func (l *look) carryOut(comment forge.Comment, role forge.Role) {
	var replies []string
	for _, command := range parseCommands(comment.Text, l.options.Aliases) {
		reply := helpText
		switch command.verb {
		case rerunVerb:
			reply = l.rerun(comment, command.selectors)
		case acceptVerb:
			reply = l.accept(comment, role)
		}
		if reply != "" && !slices.Contains(replies, reply) {
			replies = append(replies, reply)
		}
	}
	l.owe(comment, strings.Join(replies[:min(len(replies), 3)], "\n\n"))
}

func (l *look) owe(comment forge.Comment, text string) {
	comment.Text = ""
	l.known.Owed = append(l.known.Owed, store.Answer{To: comment, Text: text, Since: time.Now()})
}

// rerun returns a reply, if there is more to say than yes.
func (l *look) rerun(comment forge.Comment, selectors []string) string {
	if _, err := selector.Parse(selectors); err != nil {
		return "**fleetdiff** did not run:\n\n" + forge.Verbatim(err.Error())
	}
	// The commenter vouches for the code that they could see, never for what was pushed since.
	if trusted := l.known.Trusted; comment.Commit != "" && !slices.Contains(trusted, comment.Commit) {
		l.known.Trusted = append(trusted[max(0, len(trusted)-maxTrusted):], comment.Commit)
	}
	l.known.Asked, l.known.Retries, l.run, l.report = selectors, 0, nil, nil
	return ""
}

func (l *look) accept(comment forge.Comment, role forge.Role) string {
	const refused = "**fleetdiff** did not accept the change: "
	isCommenter := func(user forge.User) bool { return user.ID == comment.Author.ID }
	switch {
	case role < forge.Maintainer:
		return refused + "that needs a Maintainer."
	case l.report == nil || l.known.Shown != l.run.ID || comment.Commit != l.change.Head:
		return refused + "its newest commit had no result when you wrote. Read the result once it is there, and comment again."
	case l.report.Verdict.Pass:
		return "**fleetdiff** does not block this change, so there is nothing to accept."
	case !l.run.AuthorMayAccept && (isCommenter(l.change.Author) || slices.ContainsFunc(l.change.Owners, isCommenter)):
		return refused + "it is your own. Ask another Maintainer, or set `gate.author_may_accept`."
	}
	by := comment.Author.Name
	if by == "" {
		by = "account " + comment.Author.ID
	}
	l.known.Acceptance = store.Acceptance{By: by, Findings: l.report.Verdict.Fingerprint}
	return ""
}

// answer posts what commands are owed, and keeps what it could not post.
func (l *look) answer(ctx context.Context) error {
	if len(l.known.Owed) == 0 {
		return nil
	}
	var errs []error
	l.known.Owed = slices.DeleteFunc(l.known.Owed, func(owed store.Answer) bool {
		err := l.forge.Answer(ctx, l.change, owed.To, owed.Text)
		errs = append(errs, err)
		return err == nil || time.Since(owed.Since) > answerLife
	})
	return errors.Join(append(errs, l.save(ctx, nil))...)
}
