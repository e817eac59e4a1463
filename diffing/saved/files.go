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

	"fleetdiff/internal/value"
)

// A resultFile is one file to report on. If it is a plan, name is its root's.
type resultFile struct {
	name, path string
	// besidePCC is set for a file among PCC's output, which counts only if it turns out to be a plan.
	besidePCC bool
}

// listResults expands arguments that are each a file, ROOT=FILE, a folder or "-".
func listResults(args []string) (files []resultFile, err error) {
	for _, arg := range args {
		info, err := os.Stat(arg)
		name, file, named := strings.Cut(arg, "=")
		switch {
		case arg == "-":
			files = append(files, resultFile{name: "plan", path: arg})
		case err != nil && named && name != "":
			files = append(files, resultFile{name: name, path: file})
		case err == nil && info.IsDir():
			inside, err := resultsIn(arg)
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		default:
			files = append(files, resultFile{name: rootName(shortPath(arg, len(args) == 1)), path: arg})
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

var (
	resultExtensions = []string{".json", ".txt", ".log", ".out"}
	// planExtensions are those of binary plans, which often lie beside their JSON.
	planExtensions = []string{".tfplan", ".plan"}
)

func extensionOf(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

// resultsIn lists the files of a folder. A plan with no result beside it is listed too, or its root would go missing.
func resultsIn(dir string) (files []resultFile, err error) {
	names, err := visibleFiles(dir)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", dir, err)
	}
	isResult := func(name string) bool { return slices.Contains(resultExtensions, extensionOf(name)) }
	hasResult, hasHost := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		folder := path.Dir(name)
		hasResult[folder] = hasResult[folder] || isResult(name)
		if isPCCHost(name) {
			hasHost[folder] = true
		}
	}
	for _, name := range names {
		folder, base := path.Dir(name), path.Base(name)
		isPlan := base == "tfplan" || slices.Contains(planExtensions, extensionOf(name))
		if isResult(name) || isPlan && !hasResult[folder] {
			besidePCC := hasHost[folder] && !isPCCHost(name) || len(hasHost) > 0 && base == "build.json"
			files = append(files, resultFile{rootName(name), filepath.Join(dir, name), besidePCC})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no file that ends in %s", dir, strings.Join(resultExtensions, ", "))
	}
	return files, nil
}

func isPCCHost(name string) bool { return strings.TrimSuffix(path.Base(name), ".gz") == "host.json" }

// visibleFiles returns the paths below dir, without hidden files and folders.
func visibleFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// rootName makes envs/prod of both envs/prod.json and envs/prod/plan.json.
func rootName(file string) string {
	for _, extension := range slices.Concat([]string{".gz"}, resultExtensions, planExtensions) {
		if path.Base(file) != extension && strings.EqualFold(path.Ext(file), extension) {
			file = strings.TrimSuffix(file, path.Ext(file))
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

var kindByKey = map[string]resultKind{
	"format_version": planFile, "host": pccFile, "verdict": reportFile, "targets": reportFile,
}

// kindOf tells a file's kind by its first telling key. Whatever has none is left to the plan reader to explain.
func kindOf(data []byte) resultKind {
	decoder, kind := value.NewJSONDecoder(data), planFile
	_ = decoder.Members(func(key string) error {
		if found, telling := kindByKey[key]; telling {
			kind = found
			return io.EOF
		}
		return decoder.Skip()
	})
	return kind
}
