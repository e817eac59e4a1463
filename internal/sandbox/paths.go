package sandbox

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Real returns a path with its symlinks resolved, or as it is if it leads nowhere.
func Real(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// Granted reports whether a path of this machine really lies in one of the granted ones.
func Granted(granted []string, path string) bool {
	return slices.ContainsFunc(granted, func(dir string) bool {
		rest, err := filepath.Rel(Real(dir), Real(path))
		return err == nil && filepath.IsLocal(rest)
	})
}

// Interpreter returns the program that a script's first line names for a language, such as "ruby", or else "".
func Interpreter(script, language string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	for word := range strings.FieldsSeq(strings.TrimPrefix(string(line), "#!")) {
		if strings.HasPrefix(filepath.Base(word), language) {
			return word
		}
	}
	return ""
}
