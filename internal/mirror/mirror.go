// Package mirror keeps bare copies of projects' repositories. A mirror is only
// a cache: one that is damaged or long unused is removed, and fetched again.
package mirror

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fleetdiff/internal/filelock"
	"fleetdiff/internal/git"
)

const (
	// The stamp is written last, so a mirror without one was never finished. Its
	// content tells a mirror from its replacement, and its time is the last use.
	stampFile = "fleetdiff-stamp"
	unusedFor = 30 * 24 * time.Hour
)

// A Set is the mirrors in one folder, which processes may share.
type Set struct{ Dir string }

// A Mirror is one project's repository, as one job uses it.
type Mirror struct {
	Dir    string
	url    string
	env    []string
	stamp  string
	failed bool // whether the last fetch did
}

func hashed(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:12])
}

// For returns the mirror of a repository, which need not exist yet. env is given to git.
func (s Set) For(url string, env []string) *Mirror {
	m := &Mirror{Dir: filepath.Join(s.Dir, hashed(git.WithoutCredentials(url))+".git"), url: url, env: env}
	m.stamp = m.readStamp()
	return m
}

// Exists reports whether the mirror had been made when it was last used.
func (m *Mirror) Exists() bool { return m.stamp != "" }

func (m *Mirror) readStamp() string {
	stamp, _ := os.ReadFile(filepath.Join(m.Dir, stampFile))
	return string(stamp)
}

// Naming --git-dir keeps git from taking a repository further up for a damaged mirror.
func (m *Mirror) git(ctx context.Context, args ...string) (string, error) {
	return git.Run(ctx, m.Dir, append([]string{"GIT_DIR=."}, m.env...), args...)
}

func (m *Mirror) locked(ctx context.Context, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(m.Dir), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, m.Dir+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

func (m *Mirror) create(ctx context.Context) error {
	stampPath := filepath.Join(m.Dir, stampFile)
	m.stamp = m.readStamp()
	if m.stamp != "" {
		return os.Chtimes(stampPath, time.Time{}, time.Now())
	}
	if err := errors.Join(os.RemoveAll(m.Dir), os.Mkdir(m.Dir, 0o700)); err != nil {
		return err
	}
	if _, err := m.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	m.stamp = rand.Text()
	return os.WriteFile(stampPath, []byte(m.stamp), 0o600)
}

// A MissingBranchError says that the forge has the repository, but not a branch.
type MissingBranchError struct{ Branch string }

func (e *MissingBranchError) Error() string { return "there is no branch " + e.Branch }

// Fetch brings in branches and other refs, and returns the branches' tips.
func (m *Mirror) Fetch(ctx context.Context, branches []string, refs ...string) (tips []string, err error) {
	args := append([]string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules",
		"--no-write-fetch-head", "--keep", "--prune", "--end-of-options", m.url}, refs...)
	resolve := []string{"rev-parse"}
	for _, branch := range branches {
		// Under their own names, a deleted branch "a" would stand in the way of "a/b".
		local := "refs/heads/" + hashed(branch)
		args, resolve = append(args, "+refs/heads/"+branch+":"+local), append(resolve, local)
	}
	err = m.locked(ctx, func() error {
		if err := m.create(ctx); err != nil {
			return err
		}
		_, err := m.git(ctx, args...)
		m.failed = err != nil
		if m.failed {
			m.removeLeftovers()
			for _, branch := range branches {
				if strings.Contains(err.Error(), "couldn't find remote ref refs/heads/"+branch+" ") {
					m.failed = false
					return &MissingBranchError{branch}
				}
			}
			return m.explain(err)
		}
		out, err := m.git(ctx, resolve...)
		tips = strings.Fields(out)
		return err
	})
	return tips, err
}

// explain keeps a password in the URL out of the error.
func (m *Mirror) explain(err error) error {
	if m.url == git.WithoutCredentials(m.url) {
		return fmt.Errorf("fetching %s: %w", m.url, err)
	}
	return errors.New(git.WithoutCredentials(fmt.Sprintf("fetching %s: %v", m.url, err)))
}

// Tip fetches a branch and returns its tip, or "" if there is no such branch.
func (m *Mirror) Tip(ctx context.Context, branch string) (string, error) {
	tips, err := m.Fetch(ctx, []string{branch})
	if _, missing := errors.AsType[*MissingBranchError](err); missing {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return tips[0], nil
}

// DefaultTip fetches the branch that the repository's HEAD names.
func (m *Mirror) DefaultTip(ctx context.Context) (branch, tip string, err error) {
	listing, err := git.Run(ctx, "/", m.env, "ls-remote", "--symref", "--end-of-options", m.url, "HEAD")
	if err != nil {
		return "", "", m.explain(err)
	}
	if named, found := strings.CutPrefix(listing, "ref: refs/heads/"); found {
		branch, _, _ = strings.Cut(named, "\t")
		tip, err = m.Tip(ctx, branch)
	}
	if err == nil && tip == "" {
		err = errors.New("the repository has no default branch")
	}
	return branch, tip, err
}

func (m *Mirror) has(ctx context.Context, commits ...string) bool {
	_, err := m.git(ctx, append([]string{"rev-list", "--no-walk", "--quiet"}, commits...)...)
	return err == nil && m.stamp != ""
}

// Need makes sure of commits, and fetches by id those that are missing.
func (m *Mirror) Need(ctx context.Context, commits ...string) error {
	if m.has(ctx, commits...) {
		return nil
	}
	_, err := m.Fetch(ctx, nil, commits...)
	return err
}

// ErrNoCommit says that a repository answers, and does not have a commit.
var ErrNoCommit = errors.New("the repository has no such commit; has it been pushed?")

// Pin makes sure of a commit that a submodule names. The ref that it leaves spares the next fetch the history.
func (m *Mirror) Pin(ctx context.Context, commit string) error {
	if m.has(ctx, commit) {
		_ = os.Chtimes(filepath.Join(m.Dir, stampFile), time.Time{}, time.Now())
		return nil
	}
	_, err := m.Fetch(ctx, nil, "+"+commit+":refs/pinned")
	if err != nil { // not every server gives a commit by its id
		_, err = m.Fetch(ctx, nil, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
	}
	if err == nil && !m.has(ctx, commit) {
		return fmt.Errorf("fetching %.8s from %s: %w", commit, git.WithoutCredentials(m.url), ErrNoCommit)
	}
	return err
}

// removeLeftovers removes what a killed git leaves in the way. The mirror must be locked.
func (m *Mirror) removeLeftovers() {
	patterns := []string{"*.lock", "refs/*.lock", "refs/heads/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"}
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(m.Dir), pattern)
		for _, name := range names {
			_ = os.Remove(filepath.Join(m.Dir, name))
		}
	}
}

// Repair is for after something went wrong. It reports whether the mirror may
// be to blame, because it is damaged or was replaced while in use.
func (m *Mirror) Repair(ctx context.Context) (blame bool) {
	if m.failed { // reading every object is dear, and pointless while the forge is down
		if _, err := git.Run(ctx, "/", m.env, "ls-remote", "--end-of-options", m.url, "HEAD"); err != nil {
			return false
		}
	}
	_ = m.locked(ctx, func() error {
		blame = m.readStamp() != m.stamp
		if blame {
			return nil
		}
		_, err := m.git(ctx, "fsck", "--no-dangling", "--no-progress")
		if err == nil || ctx.Err() != nil || !damaged(err) {
			return nil
		}
		blame = true
		return m.remove()
	})
	return blame
}

// damaged tells broken files from fsck's complaints about old commits' form, which a new fetch would bring back.
func damaged(err error) bool {
	for line := range strings.Lines(strings.TrimPrefix(err.Error(), "git fsck: ")) {
		if !strings.HasPrefix(line, "error in ") && !strings.HasPrefix(line, "warning") &&
			!strings.HasPrefix(line, "notice") {
			return true
		}
	}
	return !strings.Contains(err.Error(), "error in ")
}

func (m *Mirror) remove() error {
	_ = os.Remove(filepath.Join(m.Dir, stampFile))
	return os.RemoveAll(m.Dir)
}

// Clean removes the mirrors that nobody uses, and packs the others if they need it.
func (s Set) Clean(ctx context.Context) error {
	names, _ := fs.Glob(os.DirFS(s.Dir), "*.git")
	var errs []error
	for _, name := range names {
		m := &Mirror{Dir: filepath.Join(s.Dir, name)}
		errs = append(errs, m.locked(ctx, func() error {
			info, err := os.Stat(filepath.Join(m.Dir, stampFile))
			if err != nil || time.Since(info.ModTime()) > unusedFor {
				return m.remove()
			}
			m.removeLeftovers()
			_, err = m.git(ctx, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
			return err
		}))
	}
	return errors.Join(errs...)
}
