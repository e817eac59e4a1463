package mount

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"fleetdiff/internal/git"
	"fleetdiff/internal/puppetfile"
)

// Role says why another repository's change is mounted into a fleet.
type Role int

// The roles.
const (
	// Library is the change that is being judged. Its base is on the one side and its result on the other.
	Library Role = iota
	// Awaited must merge before the change can. It is on the head's side, whatever the fleet pins.
	Awaited
	// Together merges with the change, so it is mounted only where that merge will bring it.
	Together
)

// Linked is a change in another repository than the fleet's.
type Linked struct {
	Change
	Role Role
	// Path is where the fleet has the repository. Without it, that is every link whose address Is picks.
	Path string
	Is   func(Link) bool
	// OnDefault is set if Branch is the repository's default one.
	OnDefault bool
}

// A linked change is one with its two trees.
type linked struct {
	*Linked
	base, head *revision
	// module is what a library's metadata.json calls it.
	module string
	// places are the links that the head has the change at.
	places []Link
}

// vendored is the pin of a fleet that holds its own copy of a library.
const vendored = "vendored"

func newLinked(ctx context.Context, change *Linked, fleet *git.Tree) (*linked, error) {
	l := &linked{Linked: new(*change)}
	var err error
	if l.base, l.head, err = change.revisions(ctx, change.Role == Library); err != nil {
		if change.Role != Library {
			if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
				conflict.Paths = nil // this change's readers may not be those of the other repository
			}
			err = fmt.Errorf("its dependency in `%s`: %w", change.Name, err)
		}
		return nil, err
	}
	if resolved, inside := fleet.RealPath(l.Path); inside && resolved != "" {
		l.Path = resolved
	}
	var metadata struct {
		Name string `json:"name"`
	}
	if text, err := l.base.tree.ReadFile("metadata.json"); err == nil && json.Unmarshal(text, &metadata) == nil {
		l.module = puppetfile.ShortName(metadata.Name)
	}
	return l, nil
}

func (l *linked) takes(link Link) bool {
	if l.Path != "" {
		return link.Path == l.Path
	}
	return l.Is(link) || l.Role == Library && link.Kind == Module && link.Name == l.module
}

func (l *linked) owns(rev *revision) bool { return rev == l.base || rev == l.head }

// hides reports whether a link lies in the fleet's own copy of a library.
func (l *linked) hides(link Link, parent *revision) bool {
	outside := len(link.Path)-len(link.ownPath) <= len(l.Path) && !l.owns(parent)
	return l.Role == Library && l.Path != "" && outside && link.Path != l.Path && git.Within(l.Path, link.Path)
}

// folder is the link at a Path where the fleet has no other.
func (l *linked) folder(fleet *git.Tree) Link {
	link := Link{Kind: Folder, Path: l.Path}
	if len(fleet.Under(l.Path)) > 0 {
		link.Ref = vendored
	}
	return link
}

// isFollowedBy reports whether merging the change is enough to bring it to a link.
func (l *linked) isFollowedBy(link Link) bool {
	switch {
	case link.Kind == Submodule:
		return false
	case link.Ref != "":
		return link.Ref == l.Branch
	case link.Kind == Folder && l.Role == Library:
		return true
	}
	return l.OnDefault && link.Fault == nil // a module of the Forge has no branches
}

// replace returns what a linked change puts at a link, or nil to leave the link as it is.
func (s *side) replace(ctx context.Context, l *linked, link Link) (*revision, error) {
	if link.Ref == puppetfile.ControlBranch {
		_, branch, _, err := s.controlBranch(ctx, link)
		if _, unavailable := errors.AsType[Unavailable](err); err != nil && !unavailable {
			return nil, err
		}
		if link.Ref = branch; err != nil && l.Role == Library && link.fallback == l.Branch {
			link.Ref = l.Branch
		}
	}
	// A dependency that has merged is in its branch, which an engine may otherwise take from its cache.
	followed, before := l.isFollowedBy(link), !s.isHead || l.Role != Library && len(l.Steps) == 0
	switch {
	case before && (l.Role == Library || followed):
		return l.base, nil
	case before:
		return nil, nil
	case l.Role != Library && s.pinHolds(ctx, l, link):
		l.places = append(l.places, link)
		return nil, nil
	case l.Role == Together && !followed:
		s.Notes = append(s.Notes, fmt.Sprintf("The change in `%s` is submitted with this one, but `%s` stays at "+
			"a commit without it, and was compared as that.", l.Name, link.Path))
		return nil, nil
	case l.Role == Awaited && !followed:
		s.Notes = append(s.Notes, fmt.Sprintf("`%s` is held at a commit without the change in `%s`. "+
			"Once that has merged, this change must move it there to do what is shown.", link.Path, l.Name))
	}
	l.places = append(l.places, link)
	return l.head, nil
}

// pinHolds reports whether a submodule is at a commit that has the change already.
func (s *side) pinHolds(ctx context.Context, l *linked, link Link) bool {
	if link.Kind != Submodule {
		return false
	}
	repo, err := s.Fetcher.Commit(ctx, link)
	return err == nil &&
		!slices.ContainsFunc(l.Steps, func(step git.Step) bool { return !repo.IsAncestor(ctx, step.Head, link.Ref) })
}
