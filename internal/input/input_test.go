package input_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/internal/input"
)

func zipped(data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func read(t *testing.T, data []byte) ([]byte, error) {
	path := filepath.Join(t.TempDir(), "saved file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return input.ReadFile(path)
}

func TestSavedFormsGiveTheSameText(t *testing.T) {
	for name, data := range map[string][]byte{
		"plain": []byte("aé"), "UTF-8 mark": []byte("\ufeffaé"), "UTF-16": []byte("\xff\xfea\x00\xe9\x00"),
		"gzip": zipped([]byte("\ufeffaé")),
	} {
		if text, err := read(t, data); err != nil || string(text) != "aé" {
			t.Errorf("%s gave %q, %v", name, text, err)
		}
	}
}

func TestGzipThatIsCutShortOrExpandsTooFarIsRefused(t *testing.T) {
	member := zipped(make([]byte, 1<<20))
	for want, data := range map[string][]byte{
		"unexpected EOF": member[:len(member)/2], "limit of 256 MiB": bytes.Repeat(member, 257),
	} {
		if _, err := read(t, data); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), "saved file") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentPipeDoesNotOutlastTheContext(t *testing.T) {
	silent, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := input.Read(ctx, fmt.Sprintf("/dev/fd/%d", silent.Fd())); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBufferKeepsTheStart(t *testing.T) {
	overflows := 0
	buffer := &input.Buffer{Limit: 5, Full: func() { overflows++ }}
	for _, text := range []string{"abc", "de", "f"} {
		if n, err := io.WriteString(buffer, text); n != len(text) || err != nil {
			t.Fatal(n, err)
		}
	}
	if string(buffer.Bytes()) != "abcde" || overflows != 1 {
		t.Errorf("kept %q after %d overflows", buffer.Bytes(), overflows)
	}
}
