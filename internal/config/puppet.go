package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Puppet is the settings of the Puppet engine. A path starts at the top of the
// repository, or is absolute and needs a grant.
type Puppet struct {
	// Root is the environment's folder, which holds environment.conf.
	Root string `yaml:"root"`
	// Environment is the name that the code sees as $environment.
	Environment string `yaml:"environment"`
	// Facts is a folder with one YAML or JSON file for each host.
	Facts string `yaml:"facts"`
	// Compiler is warm, or plain for one `puppet catalog compile` a catalog.
	Compiler string `yaml:"compiler"`
	// ModulePath replaces that of environment.conf.
	ModulePath []string `yaml:"modulepath"`
	// HieraConfig is the global hiera.yaml.
	HieraConfig string `yaml:"hiera_config"`
	// Paths maps absolute folders of the Puppet server to where their content is.
	Paths map[string]string `yaml:"paths"`
	// FileMounts maps the mount points of fileserver.conf to folders.
	FileMounts map[string]string `yaml:"file_mounts"`
	// RubyLib is added to Ruby's load path.
	RubyLib []string `yaml:"rubylib"`
	// Preload is a Ruby file to run before any compile.
	Preload string `yaml:"preload"`
	// ENC is an external node classifier and its first arguments.
	ENC []string `yaml:"enc"`
	// DNS gives fixed answers: for each name or glob, its addresses and other records.
	DNS map[string][]string `yaml:"dns"`
	// Puppetfile is r10k, g10k or off; the default is whichever is installed.
	Puppetfile string `yaml:"puppetfile"`
	// Settings are those of puppet.conf.
	Settings map[string]string `yaml:"settings"`
	// Inert names files that select no host unless a trace names them.
	Inert Patterns `yaml:"inert"`
	// Timeout bounds one compile.
	Timeout time.Duration `yaml:"timeout"`
}

var (
	puppetName = regexp.MustCompile(`^\w+$`)
	// reservedPaths are what the sandbox itself needs.
	reservedPaths = regexp.MustCompile(`^/(etc(/puppetlabs(/code(/environments(/.*)?)?)?)?|tmp|var|` +
		`(usr|bin|sbin|lib(32|64)?|proc|dev|fleetdiff)(/.*)?)?$`)
)

func (p *Puppet) validate() error {
	if p == nil {
		return nil
	}
	switch {
	case p.Environment != "" && !puppetName.MatchString(p.Environment):
		return fmt.Errorf("puppet.environment: %q may have only letters, digits and underscores", p.Environment)
	case !slices.Contains([]string{"", "warm", "plain"}, p.Compiler):
		return fmt.Errorf("puppet.compiler: %q is not one of warm and plain", p.Compiler)
	case !slices.Contains([]string{"", "r10k", "g10k", "off"}, p.Puppetfile):
		return fmt.Errorf("puppet.puppetfile: %q is not one of r10k, g10k and off", p.Puppetfile)
	case p.Timeout < 0:
		return errors.New("puppet.timeout must not be negative")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		if !puppetName.MatchString(name) || strings.ContainsAny(p.Settings[name], "\r\n") {
			return fmt.Errorf("puppet.settings: %q must be a setting's name with a value on one line", name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(p.Paths)) {
		if err := mountable("puppet.paths", dir); err != nil {
			return err
		}
	}
	err := cmp.Or(validateDNSRecords(p.DNS), insideRepository("puppet.root", p.Root))
	for _, name := range p.Places() {
		if !path.IsAbs(name) {
			err = cmp.Or(err, insideRepository("puppet", name))
		}
	}
	return err
}

func mountable(key, dir string) error {
	if !path.IsAbs(dir) || reservedPaths.MatchString(path.Clean(dir)) {
		return fmt.Errorf("%s: %q must be an absolute folder that the sandbox does not need itself, "+
			"such as /etc/puppet/hieradata", key, dir)
	}
	return nil
}

// Places returns every file and folder that the settings name, apart from the root.
func (p *Puppet) Places() []string {
	places := slices.Concat([]string{p.Facts, p.HieraConfig, p.Preload}, p.ModulePath, p.RubyLib,
		p.ENC[:min(len(p.ENC), 1)],
		slices.Sorted(maps.Values(p.Paths)), slices.Sorted(maps.Values(p.FileMounts)))
	return slices.DeleteFunc(places, func(name string) bool { return name == "" || name == "$basemodulepath" })
}
