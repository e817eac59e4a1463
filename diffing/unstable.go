package diffing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// setAsideUnstable evaluates the base again, and moves aside the deltas that it
// shows to be noise. A place found stable once is taken to be so on other
// targets, which errs towards blaming the change.
func (c *comparison) setAsideUnstable(ctx context.Context, engine Engine, differing []*itemDelta) error {
	var again map[string]*value.Value
	for _, item := range differing {
		var kept []delta
		for _, d := range item.deltas {
			place := generalise(c.target.Engine+"\x00"+item.Address+"\x00"+strings.Join(d.keys, "\x00"), c.target.Name)
			if _, stable := c.session.stable.Load(place); stable || d.action() != Update {
				kept = append(kept, d)
				continue
			}
			if again == nil {
				snapshot, err := engine.Evaluate(ctx, BaseAgain, c.target.Name)
				if err != nil {
					return fmt.Errorf("evaluating the base a second time: %w", err)
				}
				again = make(map[string]*value.Value, len(snapshot.Items))
				for _, one := range snapshot.Items {
					again[one.Address] = one.Value
				}
			}
			second := again[item.Address].Get(d.keys...)
			if value.Equal(d.before, second) {
				c.session.stable.Store(place, true)
			}
			if variesAlike(d.before, second, d.after) {
				item.unstable = append(item.unstable, d)
			} else {
				kept = append(kept, d)
			}
		}
		item.deltas = kept
	}
	return nil
}

// variesAlike reports whether after differs from before only where, and in the
// way that, a second evaluation of before does.
func variesAlike(before, again, after *value.Value) bool {
	if value.Equal(before, after) {
		return true
	}
	if before == nil || !again.Is(before.Kind) || !after.Is(before.Kind) || value.Equal(before, again) {
		return false
	}
	if before.Kind == value.String || before.Kind == value.Number || before.Kind == value.Time {
		return allAlike(align.Lines(before.Text), align.Lines(again.Text), align.Lines(after.Text), lineVariesAlike)
	}
	if before.Kind == value.List && isShuffle(before, again) {
		return isShuffle(before, after)
	}
	return len(before.Items) > 0 && slices.Equal(before.Keys, again.Keys) && slices.Equal(before.Keys, after.Keys) &&
		allAlike(before.Items, again.Items, after.Items, variesAlike)
}

func allAlike[T any](before, again, after []T, alike func(before, again, after T) bool) bool {
	if len(before) != len(again) || len(before) != len(after) {
		return false
	}
	for i := range before {
		if !alike(before[i], again[i], after[i]) {
			return false
		}
	}
	return true
}

func lineVariesAlike(before, again, after string) bool {
	if before == after || before == again {
		return before == after
	}
	old, second, current := align.Words(before), align.Words(again), align.Words(after)
	if len(old) != len(second) || len(old) != len(current) {
		return randomMiddle(before, again, after)
	}
	varying := func(i int) bool { return old[i] != second[i] }
	for i := range old {
		// In 10:59:59, the minutes and hours may tick over where only the seconds were seen to.
		ticks := isNumeric(old[i]) && isNumeric(current[i]) && (followsOn(old, i, 2, varying) || followsOn(old, i, 4, varying))
		if old[i] != current[i] && !ticks && (!varying(i) || !sameForm(old[i], second[i], current[i])) {
			return false
		}
	}
	return true
}

func followsOn(words []string, i, distance int, varying func(int) bool) bool {
	return i+distance < len(words) && words[i+1] == ":" && words[i+distance-1] == ":" && varying(i+distance)
}

func isNumeric(word string) bool { return strings.Trim(word, "0123456789") == "" }

// sameForm keeps a constant that replaces a random value from passing for one.
func sameForm(before, again, after string) bool {
	if isNumeric(before) && isNumeric(again) {
		return isNumeric(after) && len(after) >= min(len(before), len(again))-2
	}
	return len(before) != len(again) || len(after) == len(before)
}

// randomMiddle serves random text with punctuation in it, which has no fixed number of words.
func randomMiddle(before, again, after string) bool {
	return allAlike(strings.Fields(before), strings.Fields(again), strings.Fields(after), func(before, again, after string) bool {
		if before == again {
			return before == after
		}
		label := before[:strings.IndexAny(before, "=:")+1]
		return len(before) == len(again) && len(before) == len(after) && (!strings.HasPrefix(again, label) || strings.HasPrefix(after, label))
	})
}
