// Package input turns the files that users hand over into UTF-8 text of a bounded size.
package input

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sync"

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

var decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Unzip expands gzipped data to at most MaxSize, and returns anything else as it is.
func Unzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, _ := decompressors.Get().(*gzip.Reader)
	defer decompressors.Put(reader)
	if err := reader.Reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	// gzip ends with the size of its last part. That is only a hint, since the data may be cut short.
	size := int64(binary.LittleEndian.Uint32(data[len(data)-4:]))
	if size > MaxSize {
		size = 0
	}
	return readAll(reader, size)
}

var errTooLarge = fmt.Errorf("it holds more than the limit of %d MiB", MaxSize>>20)

func readAll(reader io.Reader, expected int64) ([]byte, error) {
	if expected > MaxSize {
		return nil, errTooLarge
	}
	buffer := &Buffer{Limit: MaxSize + 1}
	buffer.expect(int(expected))
	const largest = 32 << 10
	piece := make([]byte, min(max(cmp.Or(expected, largest), 512), largest)) // the cache has many small entries
	if _, err := io.CopyBuffer(buffer, io.LimitReader(reader, MaxSize+1), piece); err != nil {
		return nil, err
	}
	if buffer.Len() > MaxSize {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}
