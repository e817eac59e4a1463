package secrets

import "testing"

func TestASecretInAPhraseIsHiddenOnlyThere(t *testing.T) {
	var known Set
	known.Add(InPhrase("Cmd[q]", 4, 5), InPhrase("Cmd[a b a]", 4, 5), InPhrase("Cmd[a b a]", 8, 9))
	for text, want := range map[string]string{
		"Cmd[q]":                   "Cmd[‹secret›]",
		"`Cmd[a b a]` and Cmd[q].": "`Cmd[‹secret› b ‹secret›]` and Cmd[‹secret›].",
		"Pkg[q] is a q":            "Pkg[q] is a q",
	} {
		if got := known.Hide(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
