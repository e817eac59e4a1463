package puppet

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/worker"
)

// A script is a small Ruby process that only reads text, and runs nobody's code. It starts when first asked.
type script struct {
	name      string
	workspace *workspace
	pool      memo.Once[*worker.Pool]
}

func (s *script) call(ctx context.Context, request, answer any) error {
	pool, err := s.pool.Get(func() (*worker.Pool, error) {
		box, found, place, err := s.workspace.box()
		if err != nil {
			return nil, err
		}
		box.Timeout, box.Env = 5*time.Minute, rubyTuning[2:]
		arguments := []string{"--disable=did_you_mean", place(s.name)}
		return &worker.Pool{Name: "Ruby", Box: box, Program: found.ruby, Args: arguments, Size: 1}, nil
	})
	if err != nil {
		return err
	}
	line, err := pool.Call(ctx, request)
	if err != nil {
		return err
	}
	return json.Unmarshal(line, answer)
}

func (s *script) close() {
	if pool := s.pool.Settle(); pool != nil {
		pool.Close()
	}
}

// A parserRequest asks for the outline of a main manifest if it has hosts, and otherwise for syntax errors.
type parserRequest struct {
	Files []sourceFile `json:"files"`
	Hosts []string     `json:"hosts"`
}

type sourceFile struct {
	Path string `json:"path"`
	Text []byte `json:"text"`
}

func (e *Engine) askParser(ctx context.Context, tree *git.Tree, files []git.File, hosts []string, answer any) error {
	texts, err := tree.ReadFiles(files)
	if err != nil {
		return err
	}
	request := parserRequest{Files: []sourceFile{}, Hosts: hosts}
	for i, file := range files {
		request.Files = append(request.Files, sourceFile{file.Path, texts[i]})
	}
	return e.parser.call(ctx, request, answer)
}

// parse returns the syntax errors of those files that are manifests or templates.
func (e *Engine) parse(ctx context.Context, tree *git.Tree, names []string) (problems []engine.Problem, _ error) {
	var files []git.File
	for _, name := range names {
		file, found := tree.Lookup(name)
		if found && slices.Contains([]string{".pp", ".epp", ".erb"}, path.Ext(name)) && e.layoutOf(tree).isCode(name) {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	var errs []*struct {
		Message string `json:"message"`
		Line    int    `json:"line"`
	}
	if err := e.askParser(ctx, tree, files, nil, &errs); err != nil {
		return nil, err
	}
	if len(errs) != len(files) {
		return nil, fmt.Errorf("the parser answered for %d of %d files", len(errs), len(files))
	}
	for i, found := range errs {
		if found != nil {
			problems = append(problems, engine.Problem{Message: found.Message, File: files[i].Path, Line: found.Line})
		}
	}
	return problems, nil
}
