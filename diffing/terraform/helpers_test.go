package terraform_test

import (
	"bytes"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/reporters"
)

// diff runs the whole job on a branch of repo.
func diff(t *testing.T, repo, branch string, job diffing.Job) *report.Report {
	t.Helper()
	job.Base, job.Head = testenv.Trees(t, repo, "main", branch)
	report, err := diffing.Run(t.Context(), &job, terraform.Find)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func using(t *testing.T, program string) diffing.Job {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Program(t, program)
	return diffing.Job{Settings: config.Repo{Terraform: &config.Terraform{Program: program}}}
}

// published returns the report in every format.
func published(t *testing.T, report *report.Report) string {
	t.Helper()
	var out bytes.Buffer
	for _, err := range []error{reporters.JSON(&out, report), reporters.HTML(&out, report)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return out.String() + reporters.Markdown(report, reporters.Options{}) +
		reporters.Gerrit(report, reporters.Options{}) + reporters.Terminal(report, false)
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if g, w := reflect.ValueOf(got), reflect.ValueOf(want); (g.Kind() == reflect.Map || g.Kind() == reflect.Slice) &&
		g.Len()+w.Len() == 0 {
		return
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func readPlan(t *testing.T, text string) *engine.Snapshot {
	t.Helper()
	snapshot, err := planfile.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// reportOn reports on a plan, and on the target branch's if that is not empty.
func reportOn(t *testing.T, plan, base string) *report.Report {
	t.Helper()
	bases := map[string]*engine.Snapshot{}
	if base != "" {
		bases["root"] = readPlan(t, base)
	}
	opener, err := terraform.Saved(map[string]*engine.Snapshot{"root": readPlan(t, plan)}, bases)
	if err != nil {
		t.Fatal(err)
	}
	report, err := diffing.Run(t.Context(), &diffing.Job{}, opener)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// outline spells each edit on one line. ! marks what destroys, ~ what is cosmetic and * what forces a replacement.
func outline(report *report.Report) (lines []string) {
	mark := func(set bool, text string) string {
		if set {
			return text
		}
		return ""
	}
	for _, edit := range report.Edits {
		var addresses, fields []string
		for _, at := range edit.Resources {
			addresses = append(addresses, at.Address)
		}
		for _, field := range edit.Fields {
			if field.Path != "" {
				fields = append(fields, strings.TrimSpace(field.Path+mark(field.Forces, "*")+" "+field.Summary))
			}
		}
		lines = append(lines, string(edit.Attribution)+" "+string(edit.Action)+mark(edit.Destroys, "!")+
			mark(edit.Cosmetic != "", "~")+" "+
			strings.Join(addresses, ",")+mark(len(fields) > 0, ": ")+strings.Join(fields, "; "))
	}
	return lines
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func printed(report *report.Report) string { return reporters.Terminal(report, false) }

// run starts a program in a folder of repo, without a network, and returns what it prints.
func run(t *testing.T, repo, dir, program string, args ...string) string {
	t.Helper()
	tofu := testenv.Program(t, "tofu")
	box := sandbox.Box{Dir: filepath.Join(repo, dir),
		Mounts: []sandbox.Mount{{Source: repo, Writable: true}, {Source: tofu}},
		Env:    []string{"CHECKPOINT_DISABLE=1", "TG_TF_PATH=" + tofu, "TG_NON_INTERACTIVE=true"}}
	result, err := box.Run(t.Context(), testenv.Program(t, program), args...)
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%s %v in %s: %v\n%s", program, args, dir, err, result.Stderr)
	}
	return string(result.Stdout)
}

// appliedRepo returns a repository whose main holds files, and the states that applying some folders in turn leaves.
func appliedRepo(t *testing.T, program string, files testenv.Files, dirs ...string) string {
	t.Helper()
	testenv.Sandbox(t)
	files[".gitignore"] = ".terraform\n.terragrunt-*\n*.backup\n.terraform.lock.hcl\n*.plan\n"
	repo := testenv.NewRepo(t, files)
	for _, dir := range dirs {
		code := files[dir+"/main.tf"]
		if program != "terragrunt" && (strings.Contains(code, `backend "`) || strings.Contains(code, `module "`)) {
			run(t, repo, dir, program, "init")
		}
		run(t, repo, dir, program, "apply", "-auto-approve")
	}
	testenv.Commit(t, repo, "Apply", nil)
	return repo
}

// states returns those of the targets that were planned, or are not unchanged.
func states(result *report.Report) map[string]report.State {
	all := map[string]report.State{}
	for _, target := range result.Targets {
		if target.Evaluated || target.State != report.Unchanged {
			all[target.Name] = target.State
		}
	}
	return all
}

// replacing returns a file with one text replaced.
func replacing(files testenv.Files, name, old, current string) testenv.Files {
	return testenv.Files{name: strings.Replace(files[name], old, current, 1)}
}

// try reports on a change that is made of files.
func try(t *testing.T, repo string, job diffing.Job, files testenv.Files) *report.Report {
	t.Helper()
	testenv.Branch(t, repo, "change", files)
	return diff(t, repo, "change", job)
}
