package runner

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"fleetdiff/internal/config"
)

// Plans share providers through read-only mirrors. From an unpacked mirror init
// only makes symlinks, so any number of plans can use one at once, and none can
// leave a provider there for the next. A plugin cache promises neither.
//
// There are two: the operator's, and a cache that lasts for one run and holds
// what init downloaded for the target branch.

func checkMirror(mirror string) error {
	if info, err := os.Stat(mirror); mirror != "" && (err != nil || !info.IsDir() || !filepath.IsAbs(mirror)) {
		return fmt.Errorf("the granted `terraform.provider_mirror` must be the absolute path of a folder, "+
			"and `%s` is not", mirror)
	}
	return nil
}

// downloads reports whether init may fetch providers under fleetdiff's own CLI configuration.
func downloads(grants config.Grants) bool {
	if grants.Terraform.ProviderMirror != "" {
		return grants.Network && grants.Terraform.DownloadProviders
	}
	ownConfiguration := slices.Contains(grants.Env, "TF_CLI_CONFIG_FILE") || slices.Contains(grants.Env, "HOME")
	return grants.Network && !ownConfiguration
}

// cliConfig returns the CLI configuration for some mirrors, of which any may be "".
func cliConfig(direct bool, mirrors ...string) []byte {
	text := "provider_installation {\n"
	for _, mirror := range mirrors {
		if mirror != "" {
			text += fmt.Sprintf("  filesystem_mirror {\n    path = %q\n  }\n", mirror)
		}
	}
	if direct {
		text += "  direct {}\n"
	}
	return []byte(text + "}\n")
}

// shareProviders moves the providers that init downloaded for a root into the cache, which plans know as
// seenAs. It must be called before plan, when nothing that the repository chose has run yet.
func shareProviders(rootDir, cacheDir, seenAs string) error {
	installed := filepath.Join(rootDir, ".terraform", "providers")
	packages, err := fs.Glob(os.DirFS(installed), "*/*/*/*/*") // host, namespace, type, version, platform
	if err != nil {
		return err
	}
	for _, name := range packages {
		own, shared := filepath.Join(installed, name), filepath.Join(cacheDir, name)
		if info, err := os.Lstat(own); err != nil || !info.IsDir() {
			continue
		}
		if os.MkdirAll(filepath.Dir(shared), 0o755) != nil || os.Rename(own, shared) != nil {
			continue // another plan was first, and this one keeps its copy
		}
		if err := os.Symlink(filepath.Join(seenAs, name), own); err != nil {
			return err
		}
	}
	return nil
}
