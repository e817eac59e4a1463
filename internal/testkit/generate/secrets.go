package generate

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"

	"fleetdiff/internal/value"
)

// A Planter hides random passwords in data, and remembers what must not be printed.
type Planter struct {
	Random *rand.Rand
	// Forms are ways to write a password, with XXX in its place.
	Forms []*value.Value
	// Forbidden holds each password, and each encoded text that has one in it.
	Forbidden []string
}

// Password returns a new one. Half of them have one case only, so that their look alone does not give them away.
func (p *Planter) Password() string {
	alphabet := "abcdefghijkmnopqrstuvwxyz23456789"
	if p.Random.IntN(2) == 0 {
		alphabet += "ABCDEFGHJKLMNPQRSTUVWXYZ"
	}
	password := []byte("q7z")
	for range 6 + p.Random.IntN(20) {
		password = append(password, alphabet[p.Random.IntN(len(alphabet))])
	}
	p.Forbidden = append(p.Forbidden, string(password))
	return string(password)
}

// Secret returns a new password in a random form, encoding and position.
func (p *Planter) Secret() *value.Value {
	form := string(p.Forms[p.Random.IntN(len(p.Forms))].AppendJSON(nil))
	v, err := value.FromJSON([]byte(strings.ReplaceAll(form, "XXX", p.Password())))
	if err != nil {
		panic(err)
	}
	if v.Is(value.String) {
		switch p.Random.IntN(6) {
		case 0:
			v = value.NewString(string(value.NewMap(map[string]*value.Value{"file": v}).AppendJSON(nil)))
		case 1:
			v = p.encoded(v.Text)
		case 2:
			v = value.NewString("# Managed file\n\n" + v.Text + "\n")
		}
	}
	return p.nest(v)
}

// Copy returns a value with a copy of password, which nothing else shows to be a secret.
func (p *Planter) Copy(password string) *value.Value {
	text := strings.Repeat("-", p.Random.IntN(6)) + password + strings.Repeat("!", p.Random.IntN(3))
	switch p.Random.IntN(4) {
	case 0:
		return p.nest(p.encoded(text))
	case 1:
		return p.nest(value.NewString("https://example.org/?q=" + url.QueryEscape(text)))
	case 2:
		return p.nest(value.NewMap(map[string]*value.Value{text: value.True}))
	}
	return p.nest(value.NewString(text))
}

func (p *Planter) encoded(text string) *value.Value {
	encode := base64.StdEncoding.EncodeToString
	switch p.Random.IntN(4) {
	case 0:
		encode = hex.EncodeToString
	case 1:
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, _ = writer.Write([]byte(text)) // a buffer does not fail
		_ = writer.Close()
		text = zipped.String()
	}
	encoded := encode([]byte(text))
	p.Forbidden = append(p.Forbidden, encoded)
	return value.NewString(encoded)
}

func (p *Planter) nest(v *value.Value) *value.Value {
	for range p.Random.IntN(3) {
		if p.Random.IntN(2) == 0 {
			v = value.NewList(value.NewString("first"), v)
		} else {
			v = value.NewMap(map[string]*value.Value{fmt.Sprint("part", p.Random.IntN(3)): v})
		}
	}
	return v
}
