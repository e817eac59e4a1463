package memo_test

import (
	"testing"

	"fleetdiff/internal/memo"
)

func TestOnlyWhatWasNotUsedLatelyIsForgotten(t *testing.T) {
	for limit, want := range map[int]string{0: "abcde", 2: "abcdeb"} {
		m, worked := memo.Map[rune, rune]{Limit: limit}, ""
		for _, key := range "abacadaeab" {
			if got := m.Get(key, func() rune { worked += string(key); return key }); got != key {
				t.Errorf("%c gives %c", key, got)
			}
		}
		if worked != want {
			t.Errorf("with a limit of %d it worked out %s, want %s", limit, worked, want)
		}
	}
}

func TestNoWorkStartsAfterSettling(t *testing.T) {
	var once memo.Once[int]
	once.Settle()
	if got, err := once.Get(func() (int, error) { return 1, nil }); got != 0 || err == nil {
		t.Errorf("got %d, %v", got, err)
	}
}
