package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSONError rewords an error of the JSON library about data. The library quotes the text, which may be a secret.
func JSONError(data []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		rest := data[min(int(syntax.ByteOffset), len(data)):]
		switch r, size := utf8.DecodeRune(rest); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errorAtByte(data, syntax.ByteOffset, "the JSON is cut short")
		case r == utf8.RuneError && size == 1:
			return errorAtByte(data, syntax.ByteOffset, "the text is not UTF-8")
		}
		return errorAtByte(data, syntax.ByteOffset, "not valid JSON")
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return errorAtByte(data, semantic.ByteOffset, "a value has the wrong type")
	}
	return err
}

func errorAtByte(data []byte, offset int64, message string) error {
	before := data[:min(int(offset), len(data))]
	column := len(before) - bytes.LastIndexByte(before, '\n')
	return &LineError{1 + bytes.Count(before, []byte("\n")), fmt.Sprintf("%s at column %d", message, column)}
}

// ReadToken is the library's, with errors that quote nothing.
func (d *JSONDecoder) ReadToken() (jsontext.Token, error) {
	token, err := d.Decoder.ReadToken()
	if err != nil {
		err = JSONError(d.data, err)
	}
	return token, err
}

// ReadValue is the library's, with errors that quote nothing. The result is a piece of the input, and stays valid.
func (d *JSONDecoder) ReadValue() (jsontext.Value, error) {
	raw, err := d.Decoder.ReadValue()
	if err != nil {
		return nil, JSONError(d.data, err)
	}
	end := int(d.InputOffset())
	return d.data[end-len(raw) : end : end], nil
}
