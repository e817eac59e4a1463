package input

import (
	"bytes"
	"strings"
	"sync"
)

const maxChunk = 4 << 20

// A Buffer keeps the first Limit bytes written to it. It is safe for concurrent use.
//
// It grows by chunks: a slice that is copied to grow leaves several times its size behind as garbage.
type Buffer struct {
	Limit int
	// Full, if set, is called for each write that does not fit.
	Full func()

	mu     sync.Mutex
	chunks [][]byte
	size   int
}

// expect makes room for size bytes in one piece.
func (b *Buffer) expect(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.chunks = append(b.chunks, make([]byte, 0, size))
}

// Write never fails, so that a process behind it is not stopped by a full pipe.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := p[:min(b.Limit-b.size, len(p))]
	last := len(b.chunks) - 1
	if last < 0 || len(kept) > cap(b.chunks[last])-len(b.chunks[last]) {
		b.chunks = append(b.chunks, make([]byte, 0, max(len(kept), min(b.size, maxChunk))))
		last++
	}
	b.chunks[last] = append(b.chunks[last], kept...)
	b.size += len(kept)
	if len(kept) < len(p) && b.Full != nil {
		b.Full()
	}
	return len(p), nil
}

// Len returns how much was kept.
func (b *Buffer) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// String returns what was kept.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var text strings.Builder
	text.Grow(b.size)
	for _, chunk := range b.chunks {
		text.Write(chunk)
	}
	return text.String()
}

// Bytes returns what was kept.
func (b *Buffer) Bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.chunks) != 1 {
		b.chunks = [][]byte{bytes.Join(b.chunks, nil)}
	}
	return b.chunks[0]
}
