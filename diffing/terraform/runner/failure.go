package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planfile"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/config"
	"fleetdiff/internal/sandbox"
)

var (
	// outsideCause matches errors that come from the network, credentials or tools rather than from the code.
	outsideCause = regexp.MustCompile(`(?i)dial tcp|no such host|connection refused|` +
		`network is unreachable|i/o timeout|could not resolve host|` +
		`no valid credential|could not find default credentials|` +
		`failed to (?:retrieve|refresh cached) credentials|unable to build authorizer|` +
		`ExpiredToken|InvalidClientTokenId|AccessDenied|requires auth|` +
		`StatusCode[:=] ?(?:401|403|429|5\d\d)|Error (?:401|403|429|5\d\d)\b|x509: |` +
		`^Required token could not be found|^Error acquiring the state lock|` +
		`^Failed to (?:query available provider|install provider|download module|` +
		`get existing workspaces|load plugin schemas|request discovery document)|` +
		`^Unsupported (?:Terraform|OpenTofu) Core version|^Plugin did not respond|^Error (?:loading|refreshing) state`)
	// errorList matches Terragrunt's list of errors up to the end of the first, from which the others follow.
	errorList   = regexp.MustCompile(`(?s)(?:error|\d+ errors) occurred:\s+\* (.*?)(?:\n\* .*|$)`)
	codeMistake = regexp.MustCompile(`(?s)^` + codePath + `/(\S+?):(\d+),[\d,-]+: (.*)`)
	// brokenLayout matches Terragrunt's other errors that come from the code.
	brokenLayout = regexp.MustCompile(`stat ` + codePath + `\S*: no such file|does not contain a terragrunt|` +
		`detected no outputs|does not exist|dependency cycle|Did not find any (?:Terraform|OpenTofu)|` +
		`Include configuration not found`)
	// outsideCall matches the functions that depend on what the operator grants.
	outsideCall = regexp.MustCompile(`Call to function "(?:run_cmd|get_env|get_aws_\w+|sops_decrypt_file)" failed`)
)

// failure tells code that does not plan from a plan that lacked what only the operator can give.
func (p *Runner) failure(w *workplace, command string, r *source.Root, result sandbox.Result) (Plan, error) {
	messages, exitCode := string(w.canonical(result.Stderr)), result.ExitCode
	problems := planfile.ReadErrors(strings.Split(messages, "\n"), r.WorkDir())
	if len(problems) == 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(messages), "\n")
		return Plan{}, fmt.Errorf("`%s` ended with status %d: %s",
			command, exitCode, cmp.Or(first, "it printed nothing"))
	}
	inCode := func(problem engine.Problem) bool { return !outsideCause.MatchString(problem.Message) }
	if slices.ContainsFunc(problems, inCode) && exitCode == 1 {
		for i, problem := range problems {
			if strings.HasPrefix(problem.Message, "No value for required variable") && r.Unit == nil {
				problems[i].Message += " For fleetdiff, list that file under `terraform.roots` in `" +
					config.FileName + "`."
			}
		}
		return Plan{Snapshot: &engine.Snapshot{Problems: problems}}, nil
	}
	return Plan{}, p.lacking(command, problems[0].Message)
}

func (p *Runner) lacking(command, message string) error {
	advice := "Check the credentials, paths and provider mirror that this project is granted."
	if !p.grants.Network {
		advice = "Plans get no network, credentials or providers unless the operator grants them."
	}
	return errors.New("`" + command + "` failed: " + message + "\n" + advice)
}

// terragruntFailure tells code that Terragrunt refuses from a run that lacked what only the operator can give.
func (p *Runner) terragruntFailure(w *workplace, r *source.Root, result sandbox.Result) (Plan, error) {
	message := errorList.ReplaceAllString(lastError(w.canonical(result.Stderr)), "$1")
	problem := engine.Problem{Message: message}
	place := codeMistake.FindStringSubmatch(message)
	if place != nil {
		problem = engine.Problem{File: r.Stored(place[1]), Message: place[3]}
		problem.Line, _ = strconv.Atoi(place[2]) // the pattern allows only digits
	}
	problem.Message = strings.ReplaceAll(strings.Join(strings.Fields(problem.Message), " "), codePath+"/", "")
	if place == nil && !brokenLayout.MatchString(message) ||
		outsideCall.MatchString(message) || outsideCause.MatchString(message) {
		return Plan{}, p.lacking("terragrunt", cmp.Or(problem.Message, "it printed nothing"))
	}
	return Plan{Snapshot: &engine.Snapshot{Problems: []engine.Problem{problem}}}, nil
}

// lastError returns the error that Terragrunt's log ends with. Those before it quote the code, which may hold secrets.
func lastError(log []byte) (message string) {
	for line := range bytes.Lines(log) {
		var entry struct {
			Level string `json:"level"`
			Text  string `json:"msg"`
		}
		if json.Unmarshal(line, &entry) == nil && entry.Level == "error" &&
			!strings.HasPrefix(entry.Text, "Unable to determine underlying exit code") {
			message = entry.Text
		}
	}
	return message
}
