package puppet

import (
	"cmp"
	"embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
)

//go:embed ruby
var scripts embed.FS

// allInOne is where the packages of Puppet and OpenVox keep a Ruby of their own.
const allInOne = "/opt/puppetlabs/puppet"

var systemModules = []string{
	"/etc/puppet/code/modules", "/etc/puppetlabs/code/modules", "/usr/share/puppet/modules", allInOne + "/modules",
}

// basePath returns what $basemodulepath stands for.
func basePath(grants config.Grants) []string {
	if len(grants.Puppet.Modules) > 0 {
		return grants.Puppet.Modules
	}
	return existing(systemModules...)
}

func existing(paths ...string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		_, err := os.Stat(name)
		return err != nil
	})
}

// An installation is the Puppet of this machine, found without running it.
type installation struct {
	puppet, ruby string
	// mounts show the sandbox what lies outside /usr.
	mounts []sandbox.Mount
	// versions are files that change when Puppet or Ruby does.
	versions []string
}

func findPuppet() (installation, error) {
	puppet, err := exec.LookPath("puppet")
	if err != nil || git.Within("/opt/puppetlabs", sandbox.Real(puppet)) {
		puppet, err = exec.LookPath(allInOne + "/bin/puppet")
	}
	if err != nil {
		return installation{}, errors.New("puppet is not installed, or not on the PATH; " +
			"install puppet-agent or openvox-agent")
	}
	found := installation{puppet: sandbox.Real(puppet)}
	if found.ruby, err = exec.LookPath(cmp.Or(sandbox.Interpreter(found.puppet, "ruby"), "ruby")); err != nil {
		return installation{}, errors.New("cannot find the Ruby that runs " + found.puppet)
	}
	libraries := filepath.Join(filepath.Dir(filepath.Dir(sandbox.Real(found.ruby))), "lib")
	dirs := []string{"/var/lib/gems", found.puppet}
	if git.Within(allInOne, found.puppet) {
		dirs = []string{allInOne}
	} else if len(existing(filepath.Join(libraries, "ruby"))) > 0 {
		dirs = append(dirs, libraries, found.ruby)
	}
	for _, dir := range existing(dirs...) {
		if !git.Within("/usr", dir) {
			found.mounts = append(found.mounts, sandbox.Mount{Source: dir})
		}
	}
	found.versions = []string{found.puppet, found.ruby, "/usr/share/puppet/vendor_modules",
		allInOne + "/vendor_modules"}
	for _, pattern := range []string{libraries + "/ruby/*/puppet/version.rb", libraries + "/ruby/gems/*/specifications",
		"/var/lib/gems/*/specifications", "/usr/share/rubygems-integration/*/specifications",
		"/usr/share/gems/specifications"} {
		matches, _ := filepath.Glob(pattern)
		found.versions = append(found.versions, matches...)
	}
	return found, nil
}
