package secrets_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"fleetdiff/internal/config"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// FuzzRedactor drives every reader and decoder of the package. Whatever surrounds a secret, it stays hidden.
func FuzzRedactor(f *testing.F) {
	for _, file := range []string{"hidden.yaml", "hidden_by_look.yaml", "shown.yaml"} {
		for _, v := range cases(f, file, "hunter2") {
			if v.Is(value.String) {
				f.Add(v.Text)
			}
		}
	}
	f.Add(inBase64(gzipped("password: é\\u00e9%C3%A9&eacute;")))
	const known = "Kn0wn!S3cr3t"
	f.Fuzz(func(t *testing.T, text string) {
		redactor := secrets.NewRules(config.Secrets{Keys: config.Patterns{"k"}}).NewRedactor()
		redactor.Known.Add(known)
		secrets.NewPieces(redactor.SecretsInSource("a.yml", text)).Hide(text)
		words := value.NewStrings(strings.Split(text, " "))
		record := value.NewMap(map[string]*value.Value{"command": words.Items[0], "args": words, text: words})
		redactor.Learn(record, nil, redactor.Titled(text))
		redactor.Mask(record, redactor.Titled(text))
		redactor.Mask(value.NewString(text), redactor.Named("shiro.ini"))
		redactor.Mask(value.NewString(text), redactor.Named("users.properties"))
		for _, publish := range []func(string) string{redactor.Text, redactor.Name, redactor.Message} {
			if got := publish(text); utf8.ValidString(text) && !utf8.ValidString(got) {
				t.Errorf("a character is cut: %q", got)
			}
			if got := publish(text + known + text); strings.Contains(got, known) {
				t.Errorf("a copy shows: %q", got)
			}
		}
	})
}
