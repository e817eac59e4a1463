package cache

import (
	"bytes"
	"compress/gzip"
	"sync"

	"github.com/go-json-experiment/json"

	"fleetdiff/internal/input"
)

// A Store keeps bytes between runs. It may forget anything at any time.
type Store interface {
	Get(key string) ([]byte, bool)
	Put(key string, data []byte)
}

// Prefixed is a part of another store.
type Prefixed struct {
	Store  Store
	Prefix string
}

// Get returns what was last put under key in this part.
func (p Prefixed) Get(key string) ([]byte, bool) { return p.Store.Get(p.Prefix + key) }

// Put stores data under key in this part.
func (p Prefixed) Put(key string, data []byte) { p.Store.Put(p.Prefix+key, data) }

// Compressed keeps its entries small in another store. Without one it keeps nothing.
type Compressed struct{ Store Store }

// A compressor takes a megabyte to set up.
var compressors = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return writer
}}

// Put stores data under key.
func (c Compressed) Put(key string, data []byte) {
	if c.Store == nil {
		return
	}
	var packed bytes.Buffer
	writer, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	if _, err := writer.Write(data); err == nil && writer.Close() == nil {
		c.Store.Put(key, packed.Bytes())
	}
}

// Get returns what was put under key.
func (c Compressed) Get(key string) ([]byte, bool) {
	if c.Store == nil {
		return nil, false
	}
	packed, found := c.Store.Get(key)
	if !found {
		return nil, false
	}
	data, err := input.Unzip(packed)
	return data, err == nil
}

// PutJSON stores v under key.
func (c Compressed) PutJSON(key string, v any) {
	if data, err := json.Marshal(v); err == nil {
		c.Put(key, data)
	}
}

// GetJSON fills v from what was put under key, and reports whether it could.
func (c Compressed) GetJSON(key string, v any) bool {
	data, found := c.Get(key)
	return found && json.Unmarshal(data, v) == nil
}
