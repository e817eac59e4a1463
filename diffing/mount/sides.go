package mount

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
)

// A Change is what is to be merged into a branch of one repository.
type Change struct {
	*Repository
	// Base is the tip of Branch.
	Branch, Base string
	// Steps are merged into it in turn. There may be none.
	Steps []git.Step
	// Topic is the branch that the change is on, if it has one that could be deployed.
	Topic string
	// Uncommitted is set if the last step is the working tree.
	Uncommitted bool
}

// revisions returns the plain trees. With own, they are those of the change that is being judged.
func (c *Change) revisions(ctx context.Context, own bool) (base, head *revision, err error) {
	var before, after *git.Tree
	var group errgroup.Group
	group.Go(func() (err error) {
		before, err = c.Tree(ctx, c.Base)
		return err
	})
	project := c.Name
	group.Go(func() error {
		if project == "" { // a clone on this machine
			project = append(c.addresses(ctx), Address{})[0].Name()
		}
		return nil
	})
	if len(c.Steps) > 0 {
		after, err = c.Merged(ctx, c.Base, c.Steps...)
	}
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, nil, err
	}
	origin := git.Origin{Repository: c.Name, Project: project, Branch: c.Branch, FileURL: c.FileURL, Commit: c.Base}
	if own {
		origin.Repository = ""
	}
	base = &revision{Repository: c.Repository, tree: before.From(origin)}
	if after == nil {
		return base, base, nil
	}
	origin.Commit = c.Steps[len(c.Steps)-1].Head
	return base, &revision{Repository: c.Repository, tree: after.From(origin), uncommitted: c.Uncommitted}, nil
}

// Sides are the two trees that a change is judged by.
type Sides struct {
	// Base and Head are one tree if nothing is merged.
	Base, Head *git.Tree
	// Fleet is set if the change is to a library. NewPlace is its Path, if the fleet has nothing there.
	Fleet    *report.Fleet
	NewPlace string
	// Mounted are the linked changes that Head holds.
	Mounted []*Linked
	// Dependencies are those that the trees themselves reveal.
	Dependencies []report.Dependency
	Notes        []string
}

// Sides mounts a fleet before and after its own change and the linked ones, of which at most one is the Library.
// The error may be a *git.ConflictError.
func (m *Mounter) Sides(ctx context.Context, fleet Change, changes ...*Linked) (*Sides, error) {
	isLibrary := func(change *Linked) bool { return change.Role == Library }
	base, head, err := fleet.revisions(ctx, !slices.ContainsFunc(changes, isLibrary))
	if err != nil {
		return nil, err
	}
	others := make([]*linked, len(changes))
	for i, change := range changes {
		if others[i], err = newLinked(ctx, change, base.tree); err != nil {
			return nil, err
		}
	}
	m.known, m.trees = map[string]bool{}, map[commit]*git.Tree{}
	sides := &Sides{}
	before := side{Mounter: m, Sides: sides, fleet: &fleet, linked: others}
	if sides.Base, err = before.tree(ctx, base); err != nil {
		return nil, err
	}
	if sides.Head = sides.Base; head == base && len(changes) == 0 {
		return sides, nil
	}
	after := side{Mounter: m, Sides: sides, fleet: &fleet, linked: others, isHead: true}
	if sides.Head, err = after.tree(ctx, head); err != nil {
		return nil, err
	}
	for i, other := range others {
		if len(other.places) > 0 {
			sides.Mounted = append(sides.Mounted, changes[i])
		}
		if other.Role != Library {
			continue
		}
		if sides.Fleet, err = describe(ctx, &fleet, other); err != nil {
			return nil, err
		}
		if _, isLink := base.tree.Entry(other.Path); other.places[0].Kind == Folder && !isLink &&
			other.places[0].Ref != vendored {
			sides.NewPlace = other.Path
		}
	}
	return sides, nil
}

// Folder returns a folder of this machine as it is, with what its symlinks reach in the granted paths.
func (m *Mounter) Folder(dir string) (*git.Tree, error) {
	tree, err := git.Folder(dir)
	if err != nil {
		return nil, err
	}
	m.trees = map[commit]*git.Tree{}
	only := side{Mounter: m}
	if err := only.mountInstalled(tree); err != nil {
		return nil, err
	}
	return tree.With(only.mounts)
}

// describe says how a fleet uses a library.
func describe(ctx context.Context, fleet *Change, library *linked) (*report.Fleet, error) {
	if len(library.places) == 0 {
		return nil, fmt.Errorf("%s has no submodule, Puppetfile module or Terraform source that is this library; "+
			"say where it belongs, as in %[1]s:classes/system", fleet.Name)
	}
	described := &report.Fleet{Name: fleet.Name, Branch: fleet.Branch, Commit: fleet.Base}
	for _, link := range library.places {
		described.Paths = append(described.Paths, link.Path)
		if library.isFollowedBy(link) || described.PinDiffers {
			continue
		}
		described.Pin = cmp.Or(link.Ref, "latest")
		// A commit that the library's clone lacks is not its base. Of a tag that it lacks, nothing is known.
		pinned, err := library.Resolve(ctx, link.Ref)
		described.PinDiffers = pinned != library.Base && (err == nil || git.IsID(link.Ref))
	}
	return described, nil
}
