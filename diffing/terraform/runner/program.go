package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"fleetdiff/diffing/terraform/source"
)

// A Program is one installation of OpenTofu or Terraform.
type Program struct{ path, name string }

// A release is what a program says of itself.
type release struct {
	// banner is the first line of that, as in "OpenTofu v1.11.5".
	banner, name string
	version      *version.Version
	err          error
}

var banner = regexp.MustCompile(`(?m)^(OpenTofu|Terraform) v(\S+)$`)

// release starts a program as a plan would, once in a run.
func (p *Runner) release(ctx context.Context, path string) release {
	return p.releases.Get(path, func() release {
		w, err := p.newWorkplace()
		if err != nil {
			return release{err: err}
		}
		result, err := w.Run(ctx, path, "version")
		if err != nil {
			return release{err: err}
		}
		said := banner.FindStringSubmatch(string(result.Stdout))
		if result.ExitCode != 0 || said == nil {
			return release{err: fmt.Errorf("`%s version` fails in the sandbox, "+
				"or is neither OpenTofu nor Terraform: %s", path, bytes.TrimSpace(result.Stderr))}
		}
		found := release{banner: said[0], name: source.Terraform}
		if said[1] == "OpenTofu" {
			found.name = source.Tofu
		}
		found.version, found.err = version.NewVersion(said[2])
		return found
	})
}

// programs returns those that the operator lists, or else those on the PATH.
func (p *Runner) programs(ctx context.Context) (found []Program, err error) {
	listed := p.grants.Terraform.Programs
	for _, glob := range listed {
		paths, _ := filepath.Glob(glob) // a bad glob matches nothing
		if len(paths) == 0 || !filepath.IsAbs(glob) {
			return nil, fmt.Errorf("the granted `terraform.programs` must be absolute paths of programs, "+
				"and `%s` is none", glob)
		}
		for _, path := range paths {
			release := p.release(ctx, path)
			if release.err != nil {
				return nil, release.err
			}
			found = append(found, Program{path, release.name})
		}
	}
	for _, name := range []string{source.Tofu, source.Terraform} {
		if path, err := onPath(name); err == nil && len(listed) == 0 {
			found = append(found, Program{path, name})
		}
	}
	if len(found) == 0 {
		return nil, errors.New("neither `tofu` nor `terraform` is on the PATH; " +
			"install one, or hand plans made elsewhere to `fleetdiff report`")
	}
	wanted := p.settings.Program
	found = slices.DeleteFunc(found, func(one Program) bool { return wanted != "" && one.name != wanted })
	if len(found) == 0 {
		return nil, fmt.Errorf("`terraform.program` asks for `%s`, which is not on the PATH, "+
			"or not among the granted `terraform.programs`", wanted)
	}
	return found, nil
}

func onPath(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}

// Choose keeps to the program of the root as the target branch has it, if at all, while that fits, so that
// what differs between the plans is not the programs' doing. The note tells if it does not.
func (p *Runner) Choose(ctx context.Context, r, before *source.Root) (_ Program, note string, _ error) {
	programs, err := p.programs(ctx)
	if err != nil {
		return Program{}, "", err
	}
	var usual Program
	if before != nil && before != r {
		usual, _ = p.firstFitting(ctx, before, programs, Program{}) // the base's own plan reports that
	}
	chosen, err := p.firstFitting(ctx, r, programs, usual)
	if err == nil && usual != (Program{}) && chosen != usual {
		note = fmt.Sprintf("The change is planned with %s, and the target branch with %s.",
			p.release(ctx, chosen.path).banner, p.release(ctx, usual.path).banner)
	}
	return chosen, note, err
}

func (p *Runner) firstFitting(ctx context.Context, r *source.Root, programs []Program, usual Program) (Program, error) {
	preferred := cmp.Or(r.PreferredProgram(), source.Tofu)
	rank := func(one Program) int {
		return slices.Index([]bool{one == usual, one.name == preferred, true}, true)
	}
	programs = slices.Clone(programs)
	slices.SortStableFunc(programs, func(a, b Program) int { return rank(a) - rank(b) })
	needs := r.Requirements()
	var unmet *source.Requirement
	var offered []string
	for _, one := range programs {
		if len(needs) == 0 {
			return one, nil
		}
		release := p.release(ctx, one.path)
		if release.err != nil {
			return Program{}, release.err
		}
		missed := needs.UnmetBy(release.name, release.version, p.settings.Program != "")
		if missed == nil {
			return one, nil
		}
		unmet, offered = cmp.Or(unmet, missed), append(offered, release.banner)
	}
	return Program{}, fmt.Errorf("`%s` asks for %s `%s`, and fleetdiff has only %s; "+
		"the operator can list more under `terraform.programs` in the grants",
		unmet.File, cmp.Or(unmet.Program, "version"), unmet.Text, strings.Join(offered, ", "))
}

// Check starts the programs as a plan would, and returns their names and versions.
// The error says what to mend in a program, the sandbox or the provider mirror.
func (p *Runner) Check(ctx context.Context, withTerragrunt bool) (string, error) {
	programs, err := p.programs(ctx)
	if err != nil {
		return "", err
	}
	if len(p.grants.Terraform.Programs) == 0 {
		programs = programs[:1]
	}
	var banners []string
	for _, one := range programs {
		release := p.release(ctx, one.path)
		banners, err = append(banners, release.banner), cmp.Or(err, release.err)
	}
	if withTerragrunt {
		_, missing := findTerragrunt()
		err = cmp.Or(err, missing)
	}
	return strings.Join(banners, ", "), err
}
