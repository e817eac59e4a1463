package puppet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"fleetdiff/internal/cache"
	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/puppetfile"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
)

// puppetfiles installs what Puppetfiles name, once for each distinct file.
type puppetfiles struct {
	store     cache.Compressed
	workspace *workspace
	settings  *config.Puppet
	// bundles holds the installed modules as tar files.
	bundles memo.Map[string, *memo.Once[[]byte]]
}

var (
	rubyComment = regexp.MustCompile(`(?m)^\s*#.*$`)
	modLine     = regexp.MustCompile(`(?m)^\s*mod\b`)
	// modCall also knows code that computes its modules, or loads them from elsewhere.
	modCall = regexp.MustCompile(`\bmod\b|eval`)
	pinned  = regexp.MustCompile(
		`,\s*['"]\d+\.\d+\.\d+|\b(commit|tag|version|local)\b\s*(:|=>)|['"][0-9a-f]{40}['"]`)

	errNoInstaller = errors.New("neither r10k nor g10k is installed")
)

func (p *puppetfiles) name() string { return path.Join(p.settings.Root, puppetfile.Name) }

// read returns what is left to install of a tree's Puppetfile, or nil if that names no module.
func (p *puppetfiles) read(tree *git.Tree) []byte {
	text, _ := tree.ReadFile(p.name())
	left := puppetfile.Without(string(text), func(module puppetfile.Module) bool {
		dir, _ := tree.RealPath(path.Join(p.settings.Root, module.Dir))
		mounted := tree.MountedAt(dir)
		return mounted != nil && !mounted.Origin().Installed
	})
	if !modCall.MatchString(rubyComment.ReplaceAllString(left, "")) {
		return nil
	}
	return []byte(left)
}

// key stands for what a tree's Puppetfile installs. Modules that follow a branch or the latest version last a day.
func (p *puppetfiles) key(tree *git.Tree) string {
	text := p.read(tree)
	if text == nil {
		return ""
	}
	installer, _ := p.installer()
	day := ""
	if !isPinned(string(text)) {
		day = time.Now().UTC().Format(time.DateOnly)
	}
	return digest.Of(puppetfile.OnBranch(string(text), tree.Origin().Branch), installer, day)
}

// isPinned reports whether a Puppetfile spells out all its modules, each with a version that does not move.
func isPinned(text string) bool {
	code := rubyComment.ReplaceAllString(text, "")
	modules := modLine.Split(code, -1)[1:]
	return len(modCall.FindAllString(code, -1)) == len(modules) &&
		!slices.ContainsFunc(modules, func(module string) bool { return !pinned.MatchString(module) })
}

func (p *puppetfiles) installer() (string, error) {
	for _, name := range []string{"r10k", "g10k"} {
		if found, err := exec.LookPath(name); err == nil && cmp.Or(p.settings.Puppetfile, name) == name {
			return found, nil
		}
	}
	if name := p.settings.Puppetfile; name != "" {
		return "", fmt.Errorf("%s is not installed", name)
	}
	return "", errNoInstaller
}

const installAdvice = "That needs r10k or g10k, and the grant `puppet.fetch_modules`."

// installModules adds the Puppetfile's modules to a checkout. If this machine cannot
// install any, the trusted tree's Puppetfile may be done without, and lacking is set.
func (e *evaluator) installModules(ctx context.Context, into *checkout) (lacking bool, err error) {
	p, tree := &e.modules, e.tree
	changed := !bytes.Equal(p.read(e.trusted), p.read(tree))
	if e.settings.Puppetfile == "off" {
		vendored := slices.ContainsFunc(git.Changes(e.trusted, tree), func(c git.Change) bool {
			_, _, inModule := e.layout().module(c.Path)
			return inModule
		})
		if changed && !vendored {
			return false, errors.New("the change edits the `Puppetfile` and no module, " +
				"and `puppet.puppetfile` is off, so its effect cannot be told")
		}
		return false, nil
	}
	text, key := p.read(tree), p.key(tree)
	if text == nil {
		return false, nil
	}
	installed := p.bundles.Get(key, func() *memo.Once[[]byte] { return &memo.Once[[]byte]{} })
	bundle, err := installed.Get(func() ([]byte, error) {
		if bundle, found := p.store.Get("puppet/modules/" + key); found {
			return bundle, nil
		}
		bundle, err := p.install(ctx, string(text), tree.Origin().Branch, into.dir)
		if err == nil && key == p.key(e.trusted) {
			p.store.Put("puppet/modules/"+key, bundle)
		}
		return bundle, err
	})
	online := e.setup.Grants.Network || e.setup.Grants.Puppet.FetchModules || e.setup.Grants.NoSandbox
	switch {
	case err == nil:
		return false, unpack(bundle, filepath.Join(into.code, e.settings.Root), func(name string) bool {
			return tree.IsMounted(path.Join(e.settings.Root, name))
		})
	case !changed && ctx.Err() == nil && e.settings.Puppetfile == "" && (!online || errors.Is(err, errNoInstaller)):
		return true, nil
	case !online:
		return false, fmt.Errorf("installing the `Puppetfile`, "+
			"which has no network without the grant `puppet.fetch_modules`: %w", err)
	}
	return false, fmt.Errorf("installing the `Puppetfile`: %w", err)
}

// install runs the installer, for which a Puppetfile is Ruby code, in a sandbox that holds nothing else.
func (p *puppetfiles) install(ctx context.Context, text, branch, parent string) ([]byte, error) {
	installer, err := p.installer()
	if err != nil {
		return nil, err
	}
	isG10k := filepath.Base(installer) == "g10k"
	if !isG10k {
		text = puppetfile.OnBranch(text, branch)
	}
	box, _, _, err := p.workspace.box()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(parent, "install")
	defer scratch.Remove(dir) //nolint:errcheck // closing the engine tries again
	work, home := filepath.Join(dir, "work"), filepath.Join(dir, "home")
	err = errors.Join(os.MkdirAll(work, 0o700), os.MkdirAll(home, 0o700),
		os.WriteFile(filepath.Join(work, puppetfile.Name), []byte(text), 0o600))
	if err != nil {
		return nil, err
	}
	box.Grants, box.Dir = p.workspace.grants, work
	box.Grants.Network = box.Grants.Network || box.Grants.Puppet.FetchModules
	box.Mounts = append(box.Mounts, sandbox.Mount{Source: dir, Target: "/fleetdiff/install", Writable: true})
	box.Env = []string{"HOME=" + box.Path(home)}
	arguments := []string{"puppetfile", "install"}
	if isG10k {
		arguments = []string{"-puppetfile", "-quiet", "-cachedir", box.Path(home)}
		box.Env = append(box.Env, "g10k_cachedir="+box.Path(home), "g10k_branch="+branch)
	}
	ran, err := box.Run(ctx, installer, arguments...)
	if err != nil {
		return nil, err
	}
	if ran.ExitCode != 0 {
		return nil, fmt.Errorf("%s failed: %s", filepath.Base(installer), lastWords(ran))
	}
	return pack(dir, "work")
}
