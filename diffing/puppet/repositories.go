package puppet

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"

	"fleetdiff/internal/git"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// resolve pins each extra repository to one commit for the whole job.
func (w *workspace) resolve(ctx context.Context) ([]string, error) {
	return w.commits.Get(func() ([]string, error) {
		var commits []string
		for _, repository := range w.grants.Puppet.Repositories {
			commit := cmp.Or(repository.Ref, "HEAD")
			if !commitID.MatchString(commit) {
				refs, err := git.Run(ctx, os.TempDir(), nil, "ls-remote", "--",
					repository.URL, commit, "refs/tags/"+commit)
				if err != nil {
					return nil, fmt.Errorf("reaching the repository for %s: %w", repository.Path, err)
				}
				named := regexp.MustCompile(`(?m)^(\w+)\t(?:refs/(?:heads|tags)/)?` + regexp.QuoteMeta(commit) + `$`)
				ref := named.FindStringSubmatch(refs)
				if ref == nil {
					return nil, fmt.Errorf("the repository for %s has no branch or tag %q", repository.Path, commit)
				}
				commit = ref[1]
			}
			commits = append(commits, commit)
		}
		return commits, nil
	})
}

// repositories checks the extra repositories out, and maps their paths to where they are.
func (w *workspace) repositories(ctx context.Context) (map[string]string, error) {
	return w.fetched.Get(func() (map[string]string, error) {
		commits, err := w.resolve(ctx)
		dir, dirErr := w.folder()
		if err := cmp.Or(err, dirErr); err != nil {
			return nil, err
		}
		checkouts := map[string]string{}
		for i, repository := range w.grants.Puppet.Repositories {
			checkout := filepath.Join(dir, "repository"+strconv.Itoa(i))
			files, err := fetch(ctx, repository.URL, commits[i], checkout)
			if err != nil {
				return nil, fmt.Errorf("fetching the repository for %s: %w", repository.Path, err)
			}
			w.listings = append(w.listings, files)
			checkouts[path.Clean(repository.Path)] = checkout
		}
		return checkouts, nil
	})
}

func fetch(ctx context.Context, url, commit, checkout string) ([]git.File, error) {
	store := checkout + ".git"
	for _, command := range [][]string{
		{"init", "--quiet", "--bare", store},
		{"-C", store, "fetch", "--quiet", "--depth=1", "--", url, commit},
	} {
		if _, err := git.Run(ctx, filepath.Dir(store), nil, command...); err != nil {
			return nil, err
		}
	}
	repo, err := git.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	tree, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	return tree.Under("."), tree.Checkout(checkout)
}
