// Package input turns the files that users hand over into UTF-8 text of a bounded size.
package input

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most that a plan or dump may hold, after gzip.
const MaxSize = 256 << 20

// MaxHostSize is the most that one host's catalog or data may hold.
const MaxHostSize = 64 << 20

// ErrHostTooLarge is returned for a host past MaxHostSize.
var ErrHostTooLarge = fmt.Errorf("it holds more than the limit of %d MiB for one host", MaxHostSize>>20)

// Text drops a byte-order mark and decodes the UTF-16 that one announces.
func Text(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return bytes.TrimPrefix(data, []byte("\ufeff")), nil // the library would copy it
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// ReadFile returns the text of a plain or gzipped file; "-" is standard input.
func ReadFile(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	data, err := readAll(file, size)
	if err == nil {
		data, err = Unzip(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return Text(data)
}

// Read is ReadFile that gives up when ctx ends, even while a pipe stays silent.
func Read(ctx context.Context, path string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = ReadFile(path)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Unzip expands gzipped data, and returns anything else as it is.
func Unzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// Measuring first keeps a small file that expands without end from filling memory.
	size, err := io.Copy(io.Discard, io.LimitReader(reader, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if err := reader.Reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return readAll(reader, size)
}

var errTooLarge = fmt.Errorf("it holds more than the limit of %d MiB", MaxSize>>20)

func readAll(reader io.Reader, expected int64) ([]byte, error) {
	if expected > MaxSize {
		return nil, errTooLarge
	}
	buffer := &Buffer{Limit: MaxSize + 1}
	buffer.Expect(int(expected))
	if _, err := io.Copy(buffer, io.LimitReader(reader, MaxSize+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > MaxSize {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}
