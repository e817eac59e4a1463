// Package packed writes Go values as text that JSON can hold, even if their strings are not UTF-8.
package packed

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
)

// Marshal returns v as gob in base64.
func Marshal(v any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(v)
	return base64.StdEncoding.AppendEncode(nil, data.Bytes()), err
}

// Unmarshal undoes Marshal.
func Unmarshal(text []byte, v any) error {
	return gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text))).Decode(v)
}
