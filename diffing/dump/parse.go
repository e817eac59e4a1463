// Package dump reads the JSON and YAML that Salt, reclass and other tools print about hosts.
//
// A dump is kept as JSON text, and a host's values are built only when its turn comes: as values, a fleet would take
// ten times the memory.
package dump

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"fleetdiff/diffing/dump/yamljson"
	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

const (
	// maxYAMLSize is lower than that of other files, since YAML and its JSON are in memory together.
	maxYAMLSize = 128 << 20
	// MaxHosts is how many hosts one dump may hold.
	MaxHosts = 200_000
)

// A Document is a whole dump.
type Document struct {
	JSON
	// Members are those of the map at the top, if that is one.
	Members Members
	// Several is set for JSON objects in a row, which is how Salt prints its minions' answers. They count as one map.
	Several bool
	// IsJSON is false for a dump in YAML.
	IsJSON bool
}

// Read reads YAML or JSON. The result may refer to data.
func Read(ctx context.Context, data []byte) (*Document, error) {
	var jsonErr error
	if kind := JSON(data).Kind(); kind == '{' || kind == '[' {
		document, err := readJSON(ctx, data)
		if err == nil {
			document.IsJSON = true
		}
		if _, isSyntax := errors.AsType[*value.LineError](err); !isSyntax {
			return document, err
		}
		jsonErr = err
	}
	document, err := readYAML(ctx, data)
	if err != nil && jsonErr != nil && ctx.Err() == nil {
		return nil, jsonErr
	}
	return document, err
}

func readYAML(ctx context.Context, data []byte) (*Document, error) {
	if len(data) > maxYAMLSize {
		return nil, fmt.Errorf("it holds more than the limit of %d MiB of YAML; save it as JSON", maxYAMLSize>>20)
	}
	converted, err := yamljson.Convert(ctx, data, input.MaxSize)
	if err != nil {
		return nil, err
	}
	return readJSON(ctx, converted)
}

func readJSON(ctx context.Context, data []byte) (*Document, error) {
	document := &Document{JSON: bytes.TrimSpace(data)}
	decoder := value.NewJSONDecoder(data)
	decoder.Context = ctx
	var err error
	if document.Kind() == '{' {
		document.Members, err = appendMembers(nil, decoder)
	} else {
		err = decoder.Skip()
	}
	for err == nil && document.Kind() == '{' && decoder.PeekKind() == '{' {
		document.Several = true
		document.Members, err = appendMembers(document.Members, decoder)
	}
	if err != nil {
		return nil, err
	}
	switch _, err := decoder.ReadToken(); {
	case err == nil:
		return nil, errors.New("there is more text after the JSON document")
	case !errors.Is(err, io.EOF):
		return nil, err
	case document.Several && document.Members.Repeat():
		return nil, errors.New("two of its JSON documents have the same key; was a run appended to an older one?")
	}
	return document, nil
}
