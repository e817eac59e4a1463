package digest

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Installed stands for files and folders outside the repository, such as a tool
// or its modules, by their names, sizes and times. It follows symlinks.
func Installed(paths ...string) string {
	var parts []string
	entered := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		info, err := os.Stat(path)
		if err != nil {
			return
		}
		if !info.IsDir() {
			parts = append(parts, fmt.Sprint(path, " ", info.Size(), info.ModTime().UnixNano()))
			return
		}
		resolved, _ := filepath.EvalSymlinks(path)
		if parts = append(parts, path, resolved); entered[resolved] {
			return
		}
		entered[resolved] = true
		entries, _ := os.ReadDir(path) // what fleetdiff cannot read, the tool cannot either
		for _, entry := range entries {
			if name := entry.Name(); name != ".git" && name != "__pycache__" {
				visit(filepath.Join(path, name))
			}
		}
	}
	for _, path := range paths {
		visit(path)
	}
	return Of(parts...)
}

// Embedded stands for the scripts that are built into fleetdiff.
func Embedded(files embed.FS) string {
	var parts []string
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name) // a folder has none
		parts = append(parts, name, string(content))
		return nil
	})
	return Of(parts...)
}
