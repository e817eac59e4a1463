package main

import (
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

func TestCheckTriesTheToolOfEachPuppetEnvironment(t *testing.T) {
	testenv.Program(t, "puppet")
	testenv.Sandbox(t)
	dir := testenv.NewRepo(t, testenv.Files{
		"environments/a/environment.conf": "", "environments/a/facts/web1.yaml": "os: {}",
		"environments/b/environment.conf": "", "environments/b/facts/web2.yaml": "os: {}",
	})
	expect(t, dir, "check --repo .", 0, "puppet:environments/a: 1 target, with Puppet", "puppet:environments/b: 1 target, with Puppet")
}
