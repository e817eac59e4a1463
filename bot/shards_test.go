package bot_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// workerDiesInShard has three processes share a run, and compares its report with that of one.
func workerDiesInShard(t *testing.T, database string) {
	s := faultSite(t, database, scripted(8), "FLEETDIFF_SHARD_SIZE=2", "FLEETDIFF_POLL=1m")
	gate := s.closedGate()
	processes := []*bottest.Process{s.Serve()}
	for range 2 {
		dir := s.DataDir
		if database != "" {
			dir = t.TempDir() // another machine
		}
		processes = append(processes, s.Worker("FLEETDIFF_DATA_DIR="+dir))
	}
	mr := s.open("topic", files{"gate": gate + "\n", "common.yml": "port: 81\ndb_password: correct-horse\n",
		"hosts/web03": "rack: [\n",
		"hosts/web06": "copy: uses correct-horse\n", "hosts/web07": testenv.Deleted})
	for _, process := range processes {
		bottest.Await(t, "each process to take a shard", func() bool {
			return len(process.Entries("started a shard")) > 0
		})
	}
	processes[1].Kill()

	// A project with one host has a small run, which does not wait behind the shards.
	small := s.GitLab.AddProject("ops/small", testenv.NewRepo(t, scripted(1)))
	testenv.Branch(t, small.Dir, "topic", files{"common.yml": "port: 81\n"})
	s.AwaitResult(small.Open("topic"), "success")

	must(t, os.Remove(gate))
	s.settles(mr, "failed")
	shared, first := s.Report(mr), mr.Status().URL
	processes[0].Kill()
	processes[2].Kill()

	s.Env = append(s.Env, "FLEETDIFF_SHARD_SIZE=50", "FLEETDIFF_DATABASE_URL=", "FLEETDIFF_DATA_DIR="+t.TempDir(),
		"FLEETDIFF_PROJECTS=ops/fleet")
	alone := s.Serve()
	bottest.Await(t, "a second result", func() bool {
		return mr.Status().URL != first && mr.Status().State == "failed"
	})
	if single := s.Report(mr); single != shared || len(alone.Entries("split a run")) > 0 {
		t.Errorf("three processes gave:\n%s\none gave:\n%s", shared, single)
	}
	contains(t, shared, `"broken"`, `"removed"`, "db_password")
}

// poolManifest has the balancers wait at a gate once they collect the new port, which is in the second round.
const poolManifest = `define member($port) {
  if $port == 81 { $wait = generate('/bin/sh', '-c', 'while [ -e "$0" ]; do sleep 0.1; done', %q) }
  file { "/etc/pool/${title}": content => "${port}\n", notify => Service['proxy'] }
}
node /^web/ { @@member { $trusted['certname']: port => %d } }
node /^lb/ {
  service { 'proxy': ensure => running }
  Member <<| |>>
}
`

func TestRoundsSurviveAKilledWorker(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "puppet")
	content := files{"environment.conf": "modulepath = site\n"}
	for _, host := range []string{"web1", "web2", "lb1", "lb2"} {
		content["facts/"+host+".yaml"] = "kernel: Linux\n"
	}
	s := faultSite(t, "", content, "FLEETDIFF_SHARD_SIZE=1", "FLEETDIFF_POLL=1m", "FLEETDIFF_JOBS=1")
	gate := s.closedGate()
	testenv.Commit(t, s.project.Dir, "Add the pool", files{"manifests/site.pp": fmt.Sprintf(poolManifest, gate, 80)})
	server := s.Serve()
	s.project.Pushed("main")
	bottest.Await(t, "a filled cache", func() bool { return len(server.Entries("caught up with a branch")) > 0 })
	worker := s.Worker()
	mr := s.open("topic", files{"manifests/site.pp": fmt.Sprintf(poolManifest, gate, 81)})
	bottest.Await(t, "the worker to take a shard of the second round", func() bool {
		return slices.ContainsFunc(worker.Entries("started a shard"),
			func(e bottest.Entry) bool { return e.Shard >= 2 })
	})
	worker.Kill()
	must(t, os.Remove(gate))
	s.settles(mr, "success")
	shared, first := s.Report(mr), mr.Status().URL

	server.Kill()
	s.Env = append(s.Env, "FLEETDIFF_SHARD_SIZE=50")
	alone := s.Serve()
	mr.Comment(fake.Developer, "fleetdiff rerun")
	bottest.Await(t, "a second result", func() bool {
		return mr.Status().URL != first && mr.Status().State == "success"
	})
	if single := s.Report(mr); single != shared || len(alone.Entries("split a run")) > 0 {
		t.Errorf("two processes gave:\n%s\none gave:\n%s", shared, single)
	}
	contains(t, shared, "what it reads from `web1`", "File[/etc/pool/web2]", "Service[proxy]")
}
