package testenv

import (
	"io/fs"
	"os"
	"testing"
)

// Read returns every file below dir.
func Read(t testing.TB, dir string) Files {
	t.Helper()
	files := Files{}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
