package puppet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// jsonStart finds a document below Puppet's log lines.
var jsonStart = regexp.MustCompile(`(?m)^(?:[ \t]|\x1b\[[0-9;]*m)*(\{)\s*"`)

// document cuts Puppet's output into its log lines and its JSON, if any.
func document(data []byte) (log, text []byte) {
	if match := jsonStart.FindSubmatchIndex(data); match != nil {
		return data[:match[2]], data[match[2]:]
	}
	return data, nil
}

// IsCatalog reports whether data looks like what `puppet catalog compile` prints, be it a catalog or errors.
func IsCatalog(data []byte) bool {
	log, text := document(data)
	if len(log) > 0 && !logLine.Match(log[:min(len(log), 4096)]) && len(bytes.TrimSpace(log)) > 0 {
		return false
	}
	if text == nil {
		return firstError(log) != ""
	}
	decoder := value.NewJSONDecoder(escapeInvalid(text))
	found := false
	var search func(key string) error
	search = func(key string) error {
		switch kind := decoder.PeekKind(); {
		case isWrapper(key) && kind == '{' && decoder.StackDepth() == 1:
			return decoder.Members(search)
		case key == "resources" && kind == '[':
			_, _ = decoder.ReadToken()
			first, _ := decoder.ReadTree()
			found = first.Get("type") != nil && first.Get("title") != nil
			return io.EOF
		}
		return decoder.Skip()
	}
	_ = decoder.Members(search) // what was found before any error counts
	return found
}

// ReadCatalog reads what `puppet catalog compile` printed, log lines included.
// Errors without a catalog, or nothing at all, give a snapshot with a problem.
func ReadCatalog(data []byte) (host string, snapshot *engine.Snapshot, err error) {
	log, text := document(data)
	if text == nil {
		message := firstError(log)
		if len(bytes.TrimSpace(log)) == 0 {
			message = "The catalog is empty, as after a failed compile"
		}
		if message == "" {
			return "", nil, errors.New("it holds no Puppet catalog in JSON; compile with --render-as json")
		}
		return "", &engine.Snapshot{Problems: []engine.Problem{parseProblem(message, environmentFile)}}, nil
	}
	decoder := value.NewJSONDecoder(escapeInvalid(text))
	read, err := decodeCatalog(decoder)
	if err != nil {
		return "", nil, fmt.Errorf("reading the Puppet catalog: %w", err)
	}
	if _, second := document(text[min(int(decoder.InputOffset()), len(text)):]); second != nil {
		return "", nil, errors.New("it holds more than one catalog; put each in a file of its own")
	}
	return read.name, &engine.Snapshot{Items: read.items(nil)}, nil
}

// escapeInvalid spells out the bytes that PSON allows and JSON does not, so that they still compare.
func escapeInvalid(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	out := make([]byte, 0, len(data)+64)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\\x%02x`, data[0])
		} else {
			out = append(out, data[:size]...)
		}
		data = data[size:]
	}
	return out
}
