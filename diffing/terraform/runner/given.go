package runner

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"fleetdiff/diffing/terraform/chain"
)

// overrideFile comes last in its folder, so that it has the last word.
const overrideFile = "zzzz_fleetdiff_override.tf"

// install leaves the given outputs where the plan will find them.
func (w *workplace) install(g *chain.Given) error {
	code, count := map[string]string{}, 0
	for reader, offers := range g.States {
		files := map[string]string{}
		for _, offer := range offers {
			count++
			name := fmt.Sprintf("given/%d.tfstate", count)
			state := map[string]any{"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "fleetdiff",
				"outputs": offer.Outputs, "resources": []any{}}
			if err := writeWithin(w.scratch, name, chain.Encode(state)); err != nil {
				return err
			}
			files[strings.Replace(offer.State, codePath, w.Path(w.code), 1)] = path.Join(w.Path(w.scratch), name)
		}
		code[reader.Dir()] += reader.Code().Override(files, w.Grants.Environment())
	}
	for dir, text := range code {
		if err := writeWithin(w.code, path.Join(dir, overrideFile), []byte(text)); err != nil {
			return err
		}
	}
	for dir, offer := range g.Units {
		if err := w.give(dir, offer.Outputs); err != nil {
			return err
		}
	}
	return nil
}

// giveLive spares reading a dependency's state again, so that both sides also see the same version of it.
func (p *Runner) giveLive(w *workplace, job *Job) (err error) {
	for _, dependency := range job.Root.Unit.Dependencies {
		outputs, known := p.live.Load([2]string{dependency.Dir, job.Root.Workspace})
		if _, isGiven := job.Given.Units[dependency.Dir]; known && !isGiven {
			err = cmp.Or(err, w.give(dependency.Dir, outputs))
		}
	}
	return err
}

// give has the wrapper answer for the unit in dir.
func (w *workplace) give(dir string, outputs any) error {
	return writeWithin(w.scratch, path.Join("given", w.Path(w.code), dir, "outputs.json"), chain.Encode(outputs))
}
