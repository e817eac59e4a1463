// Package cache keeps evaluations between runs, in private files of a bounded
// total size. Anything that goes wrong, from a damaged entry to a full disk, is a miss.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// DefaultLimit is the size that Trim is usually given.
const DefaultLimit = 2 << 30

// A Dir is a cache in the named folder. Many processes may share one.
type Dir string

func (d Dir) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	name := hex.EncodeToString(sum[:])
	return filepath.Join(string(d), name[:2], name[2:])
}

// Get returns what was last put under key.
func (d Dir) Get(key string) ([]byte, bool) {
	path := d.path(key)
	stored, err := os.ReadFile(path)
	if err != nil {
		return nil, false
	}
	data, ok := Unseal(key, stored)
	if ok {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // Trim drops the least recently used
	}
	return data, ok
}

// Put stores data under key, if it can.
func (d Dir) Put(key string, data []byte) {
	path := d.path(key)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return
	}
	_, err = file.Write(Seal(key, data))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
}

// Seal puts a checksum of key and data in front of data.
func Seal(key string, data []byte) []byte { return append(checksum(key, data), data...) }

// Unseal undoes Seal, and fails if the bytes are damaged or belong to another key.
func Unseal(key string, stored []byte) ([]byte, bool) {
	if len(stored) < sha256.Size || !bytes.Equal(stored[:sha256.Size], checksum(key, stored[sha256.Size:])) {
		return nil, false
	}
	return stored[sha256.Size:], true
}

func checksum(key string, data []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(key + "\x00"))
	hash.Write(data)
	return hash.Sum(nil)
}

// Trim removes the least recently used entries until at most limit bytes are
// left. It leaves alone whatever else is in the folder.
func (d Dir) Trim(limit int64) {
	type entry struct {
		path string
		fs.FileInfo
	}
	var entries []entry
	const shard = "[0-9a-f][0-9a-f]/"
	for _, pattern := range []string{shard + "new-*", shard + string(bytes.Repeat([]byte("[0-9a-f]"), 62))} {
		names, _ := fs.Glob(os.DirFS(string(d)), pattern)
		for _, name := range names {
			path := filepath.Join(string(d), name)
			if info, err := os.Stat(path); err == nil {
				entries = append(entries, entry{path, info})
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries {
		if limit -= entry.Size(); limit < 0 {
			_ = os.Remove(entry.path)
		}
	}
}
