package value

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Members calls visit for each key of the next object, with the decoder at its value. A null is an empty object.
func (d *JSONDecoder) Members(visit func(key string) error) error {
	return d.within('{', '}', func() error {
		key, err := d.ReadKey()
		if err != nil {
			return err
		}
		return visit(key)
	})
}

// Elements calls visit with the decoder at each element of the next list. A null is an empty list.
func (d *JSONDecoder) Elements(visit func() error) error { return d.within('[', ']', visit) }

func (d *JSONDecoder) within(opener, closer jsontext.Kind, visit func() error) error {
	token, err := d.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != opener {
		return fmt.Errorf("expected %q at byte %d", byte(opener), d.InputOffset())
	}
	for d.PeekKind() != closer {
		if d.Context != nil && d.Context.Err() != nil {
			return context.Cause(d.Context)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

// Skip passes over the next value. It is several times faster than SkipValue, which goes token by token.
func (d *JSONDecoder) Skip() error {
	_, err := d.ReadValue()
	return err
}

// ReadText reads a scalar as text, and anything else as nothing.
func (d *JSONDecoder) ReadText() (string, error) {
	if kind := d.PeekKind(); kind == '{' || kind == '[' || kind == 'n' {
		return "", d.Skip()
	}
	token, err := d.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}
