package gerrit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
)

// A thread is an inline comment of the bot's that it has not yet called mended.
type thread struct {
	file        string
	first, last commentInfo
}

func (t thread) says(remark forge.Remark) bool {
	return t.file == remark.File && strings.TrimSpace(t.first.Message) == strings.TrimSpace(remark.Text)
}

// inlineComments resolves the bot's comments that no longer hold, and returns the new ones to post.
func (c *Client) inlineComments(
	ctx context.Context, v *view, report *report.Report,
) (map[string][]commentInput, error) {
	byFile, err := c.api.comments(ctx, v.id())
	if err != nil {
		return nil, err
	}
	threads, remarks := openThreads(byFile, v.bot), forge.Remarks(report)
	mended := slices.DeleteFunc(slices.Clone(threads), func(t thread) bool {
		return !forge.CheckedAll(report) || slices.ContainsFunc(remarks, t.says)
	})
	if err := c.resolve(ctx, v, mended); err != nil {
		return nil, err
	}
	remarks = slices.DeleteFunc(remarks, func(remark forge.Remark) bool {
		return slices.ContainsFunc(threads, func(t thread) bool { return t.says(remark) })
	})
	if len(remarks) == 0 {
		return nil, nil
	}
	// Gerrit refuses the whole review over a file that only an ancestor touches.
	touched, err := c.api.files(ctx, v.id(), v.CurrentRevision)
	comments := map[string][]commentInput{}
	for _, remark := range remarks {
		if _, ok := touched[remark.File]; ok {
			comment := commentInput{Line: remark.Line, Message: remark.Text, Unresolved: !report.Verdict.Pass}
			if remark.Removed {
				comment.Side = "PARENT"
			}
			comments[remark.File] = append(comments[remark.File], comment)
		}
	}
	return comments, err
}

func openThreads(byFile map[string][]commentInfo, bot account) []thread {
	var threads []thread
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		replies := map[string][]commentInfo{}
		for _, comment := range byFile[file] {
			replies[comment.InReplyTo] = append(replies[comment.InReplyTo], comment)
		}
		for _, first := range replies[""] {
			if first.Author.ID != bot.ID || !strings.HasPrefix(first.Tag, runTag) {
				continue
			}
			all := []commentInfo{first}
			for i := 0; i < len(all); i++ {
				all = append(all, replies[all[i].ID]...)
			}
			slices.SortStableFunc(all, func(a, b commentInfo) int { return cmp.Compare(a.Updated, b.Updated) })
			if !slices.ContainsFunc(all[1:], func(reply commentInfo) bool { return reply.Author.ID == bot.ID }) {
				threads = append(threads, thread{file, first, all[len(all)-1]})
			}
		}
	}
	return threads
}

// resolve replies on each thread's own patch set, since the current one may no longer touch its file.
func (c *Client) resolve(ctx context.Context, v *view, threads []thread) error {
	byPatchSet := map[int]map[string][]commentInput{}
	for _, t := range threads {
		number := t.first.PatchSet
		if byPatchSet[number] == nil {
			byPatchSet[number] = map[string][]commentInput{}
		}
		byPatchSet[number][t.file] = append(byPatchSet[number][t.file], commentInput{
			InReplyTo: t.last.ID, Side: t.first.Side, Line: t.first.Line,
			Message: fmt.Sprintf("This no longer applies to patch set %d.", v.patchSet().Number),
		})
	}
	for _, number := range slices.Sorted(maps.Keys(byPatchSet)) {
		_, err := c.api.review(ctx, v.id(), strconv.Itoa(number),
			reviewInput{Tag: resolvedTag, Comments: byPatchSet[number], Notify: "NONE"})
		if statusOf(err) == http.StatusBadRequest {
			c.log.Warn().Err(err).Str("project", v.Project).Int("change", v.Number).
				Msg("could not resolve inline comments")
		} else if err != nil {
			return err
		}
	}
	return nil
}
