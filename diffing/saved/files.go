package saved

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

// A resultFile is one file to report on. If it is a plan, name is its root's.
type resultFile struct{ name, path string }

// listResults expands arguments that are each a file, ROOT=FILE, a folder or "-".
func listResults(args []string) (files []resultFile, err error) {
	for _, arg := range args {
		info, err := os.Stat(arg)
		name, file, named := strings.Cut(arg, "=")
		switch {
		case arg == "-":
			files = append(files, resultFile{"plan", arg})
		case err != nil && named && name != "":
			files = append(files, resultFile{name, file})
		case err == nil && info.IsDir():
			inside, err := resultsIn(arg)
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		default:
			files = append(files, resultFile{rootName(shortPath(arg, len(args) == 1)), arg})
		}
	}
	return files, nil
}

// shortPath keeps the folders of a path only where they may name a root.
func shortPath(file string, alone bool) string {
	if filepath.IsLocal(file) || !alone {
		return strings.TrimLeft(strings.ReplaceAll("/"+filepath.ToSlash(filepath.Clean(file)), "/..", ""), "/")
	}
	return filepath.Base(file)
}

var resultExtensions = []string{".json", ".txt", ".log", ".out"}

func resultsIn(dir string) (files []resultFile, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains(resultExtensions, path.Ext(strings.TrimSuffix(name, ".gz"))):
			files = append(files, resultFile{rootName(name), filepath.Join(dir, name)})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", dir, err)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no file that ends in %s", dir, strings.Join(resultExtensions, ", "))
	}
	// PCC's output has catalogs and more beside each host.json.
	if hosts := slices.DeleteFunc(slices.Clone(files), func(f resultFile) bool { return filepath.Base(f.path) != "host.json" }); len(hosts) > 0 {
		return hosts, nil
	}
	return files, nil
}

// rootName makes envs/prod of both envs/prod.json and envs/prod/plan.json.
func rootName(file string) string {
	for _, extension := range slices.Concat([]string{".gz"}, resultExtensions, []string{".tfplan", ".plan"}) {
		if path.Base(file) != extension {
			file = strings.TrimSuffix(file, extension)
		}
	}
	if dir, base := path.Split(file); dir != "" && (base == "plan" || base == "tfplan") {
		return path.Clean(dir)
	}
	return file
}

type resultKind int

const (
	planFile resultKind = iota
	pccFile
	reportFile
)

var kindByKey = map[string]resultKind{"format_version": planFile, "host": pccFile, "verdict": reportFile, "targets": reportFile}

// read tells a file's kind by its first telling key. Whatever has none is left to the plan reader to explain.
func (f resultFile) read() ([]byte, resultKind, error) {
	data, err := input.ReadFile(f.path)
	if err != nil {
		return nil, 0, err
	}
	decoder, kind := value.NewJSONDecoder(data), planFile
	_ = decoder.Members(func(key string) error {
		if found, telling := kindByKey[key]; telling {
			kind = found
			return io.EOF
		}
		return decoder.Skip()
	})
	return data, kind, nil
}
