package cache_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"fleetdiff/internal/cache"
)

func entries(dir cache.Dir) []string {
	paths, _ := filepath.Glob(string(dir) + "/??/*")
	return paths
}

func TestEntriesArePrivateAndDamageIsAMiss(t *testing.T) {
	dir := cache.Dir(t.TempDir())
	dir.Put("key", []byte("snapshot"))
	if data, ok := dir.Get("key"); !ok || string(data) != "snapshot" {
		t.Fatalf("got %q, %t", data, ok)
	}
	path := entries(dir)[0]
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the entry is %v, %v", info, err)
	}
	good := cache.Seal("key", []byte("snapshot"))
	for _, damaged := range [][]byte{
		nil, good[:len(good)-1], append(good, 0), cache.Seal("other key", []byte("snapshot")),
	} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if data, ok := dir.Get("key"); ok {
			t.Errorf("a damaged entry gave %q", data)
		}
	}
}

func TestTrimDropsTheLeastRecentlyUsedAndNothingElse(t *testing.T) {
	dir := cache.Dir(t.TempDir())
	dir.Put("used", make([]byte, 1000))
	dir.Put("unused", make([]byte, 1000))
	for _, path := range entries(dir) {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	notes := filepath.Join(filepath.Dir(entries(dir)[0]), "notes.txt")
	if err := os.WriteFile(notes, make([]byte, 5000), 0o600); err != nil {
		t.Fatal(err)
	}
	dir.Get("used")
	dir.Trim(1500)
	_, used := dir.Get("used")
	_, unused := dir.Get("unused")
	if _, err := os.Stat(notes); !used || unused || err != nil {
		t.Errorf("used %t, unused %t, the user's own file %v", used, unused, err)
	}
}
