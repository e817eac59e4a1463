// Package git reads and merges commits by running the git program.
//
// Reading a repository never changes it: the objects that a merge makes go to
// a scratch folder that Close removes.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"fleetdiff/internal/input"
	"fleetdiff/internal/memo"
)

// A Repo is an open repository, bare or not. It is safe for concurrent use.
type Repo struct {
	dir     string
	scratch string
	env     []string
	blobs   blobReader

	folder, stores memo.Once[string]

	mu      sync.Mutex
	related map[string]*Repo
}

// Open opens the repository that dir is in.
func Open(ctx context.Context, dir string) (*Repo, error) {
	objects, err := Run(ctx, dir, nil, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return nil, fmt.Errorf("opening the git repository at %s: %w", dir, err)
	}
	scratch, err := os.MkdirTemp("", "fleetdiff-git-")
	if err != nil {
		return nil, err
	}
	repo := &Repo{dir: dir, scratch: scratch, related: map[string]*Repo{}, env: []string{
		"GIT_OBJECT_DIRECTORY=" + scratch,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(objects),
	}}
	repo.blobs.repo = repo
	return repo, nil
}

// quotePath spells a path as git's C-style quoting does. That knows no \u escape, so other characters stay as they are.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// Related opens the repository in dir, once, and keeps it open for as long as this one.
func (r *Repo) Related(ctx context.Context, dir string) (*Repo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.related[dir] == nil {
		other, err := Open(ctx, dir)
		if err != nil {
			return nil, err
		}
		r.related[dir] = other
	}
	return r.related[dir], nil
}

// Close ends the repository's processes. Its trees cannot be read afterwards.
func (r *Repo) Close() error {
	r.blobs.close()
	errs := []error{os.RemoveAll(r.scratch)}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.related {
		errs = append(errs, other.Close())
	}
	return errors.Join(errs...)
}

// Variables that would point git at another repository, as they do inside a hook.
var locatingVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}

func command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locatingVariables, name)
	})
	cmd.Env = slices.Concat(inherited, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}, env)
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Run runs git in dir with extra environment variables, and returns its output
// without the final newline. The error quotes git's own message.
func Run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := command(ctx, dir, env, args...)
	var stderr bytes.Buffer
	stdout := &input.Buffer{Limit: math.MaxInt}
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("git is not on the PATH; install git 2.38 or later")
	default:
		err = fmt.Errorf("git %s: %s (%w)", subcommand(args), bytes.TrimSpace(stderr.Bytes()), err)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// subcommand skips the options that git itself takes.
func subcommand(args []string) string {
	for len(args) > 2 && (args[0] == "-c" || args[0] == "-C") {
		args = args[2:]
	}
	return args[0]
}

func (r *Repo) run(ctx context.Context, args ...string) (string, error) {
	return Run(ctx, r.dir, r.env, args...)
}

// Resolve returns the id of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%q is not a commit in this repository; check the name, or fetch it", rev)
	}
	return id, err
}

var objectID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// IsID reports whether text is the full id of a commit.
func IsID(text string) bool { return objectID.MatchString(text) }

// Messages returns the messages of the commits in head that base lacks.
func (r *Repo) Messages(ctx context.Context, base, head string) (string, error) {
	return r.run(ctx, "log", "--no-show-signature", "--format=%B", "--max-count=1000", "--end-of-options",
		base+".."+head, "--")
}

var scratchIdentity = []string{
	"GIT_AUTHOR_NAME=fleetdiff", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=fleetdiff", "GIT_COMMITTER_EMAIL=",
}

// commit makes a commit of a tree, which lasts until the repository is closed.
func (r *Repo) commit(ctx context.Context, tree string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Scratch"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return Run(ctx, r.dir, slices.Concat(r.env, scratchIdentity), append(args, tree)...)
}

// CommitWorkingTree returns a commit on top of HEAD that holds the working
// tree, with uncommitted and untracked files but not ignored ones.
func (r *Repo) CommitWorkingTree(ctx context.Context) (string, error) {
	original, err := r.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return "", err
	}
	index := filepath.Join(r.scratch, "index")
	if err := copyIndex(original, index); err != nil {
		return "", fmt.Errorf("reading the working tree (in a bare repository, name a commit with --head): %w", err)
	}
	env := slices.Concat(r.env, []string{"GIT_INDEX_FILE=" + index})
	if _, err := Run(ctx, r.dir, env, "add", "--all", ":/"); err != nil {
		return "", err
	}
	tree, err := Run(ctx, r.dir, env, "write-tree")
	if err != nil {
		return "", err
	}
	return r.commit(ctx, tree, "HEAD")
}

// copyIndex keeps the time stamp, by which git knows which entries to distrust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
