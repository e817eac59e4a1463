package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"fleetdiff/diffing/mount"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

func (f *changeFlags) addLibraryFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.usedBy, "used-by", nil,
		"this is a library: compare the fleet in `REPO[:PATH]`, a folder or URL, that has it at PATH")
}

// mounter returns one that fetches for a clone, and its fetcher.
func (f *engineFlags) mounter(ctx context.Context, clone *git.Repo) (*mount.Mounter, *mount.Local, error) {
	grants, err := f.allGrants()
	if err != nil {
		return nil, nil, err
	}
	local := &mount.Local{Clone: clone, Grants: grants}
	if dir := f.cacheFolder(); dir != "" {
		local.Mirrors.Dir = filepath.Join(dir, "mirrors")
		_ = local.Mirrors.Clean(ctx) // which only saves room
	}
	if f.pipeline != nil {
		local.Unattended, local.Home = true, f.pipeline.Home
	}
	return &mount.Mounter{Fetcher: local, Grants: grants}, local, nil
}

// folderTree returns a folder as it is.
func (f *engineFlags) folderTree(dir string) (*git.Tree, error) {
	grants, err := f.allGrants()
	if err != nil {
		return nil, err
	}
	return (&mount.Mounter{Grants: grants}).Folder(dir)
}

// commitTree returns the head of a change in a clone, with its submodules.
func (f *engineFlags) commitTree(ctx context.Context, clone *git.Repo, source mount.Change) (*git.Tree, error) {
	mounter, _, err := f.mounter(ctx, clone)
	if err != nil {
		return nil, err
	}
	source.Repository = &mount.Repository{Repo: clone}
	sides, err := mounter.Sides(ctx, source)
	if err != nil {
		return nil, err
	}
	return sides.Head, nil
}

// A mountedFleet is the trees of a change in one fleet, or why it has none.
type mountedFleet struct {
	name  string
	sides *mount.Sides
	err   error
}

// mountSides returns the trees of a change, or with --used-by those of each fleet.
func (f *changeFlags) mountSides(ctx context.Context, source mount.Change) ([]mountedFleet, error) {
	mounter, local, err := f.mounter(ctx, source.Repo)
	if err != nil {
		return nil, err
	}
	if len(f.usedBy) == 0 {
		sides, err := mounter.Sides(ctx, source)
		return []mountedFleet{{sides: sides}}, err
	}
	uses, err := f.uses()
	if err != nil {
		return nil, err
	}
	all, fleets, names := make([]mountedFleet, len(uses)), make([]mount.Change, len(uses)), map[string]int{}
	for i, use := range uses {
		all[i].name = git.WithoutCredentials(use.Fleet)
		if fleets[i], all[i].err = local.Fleet(ctx, use.Fleet); all[i].err == nil {
			names[fleets[i].Name]++
		}
	}
	_, main, _ := source.MainBranch(ctx)
	is := mount.Recognise(ctx, source.Repository)
	for i, fleet := range fleets {
		if all[i].err != nil {
			continue
		}
		// A fleet is called by its own name, or as it was typed if two have the same.
		if names[fleet.Name] == 1 {
			all[i].name = fleet.Name
		}
		fleet.Name = all[i].name
		library := &mount.Linked{Change: source, Path: uses[i].Path, Is: is, OnDefault: main == source.Base}
		all[i].sides, all[i].err = mounter.Sides(ctx, fleet, library)
	}
	return all, nil
}

// uses reads --used-by.
func (f *changeFlags) uses() (uses []config.Use, _ error) {
	for _, text := range f.usedBy {
		use, err := config.ParseUse(text)
		if err != nil {
			return nil, fmt.Errorf("--used-by: %s", git.WithoutCredentials(err.Error()))
		}
		name := git.WithoutCredentials(use.Fleet)
		isSame := func(other config.Use) bool { return git.WithoutCredentials(other.Fleet) == name }
		if slices.ContainsFunc(uses, isSame) {
			return nil, fmt.Errorf("--used-by names %s twice", name)
		}
		uses = append(uses, use)
	}
	return uses, nil
}
