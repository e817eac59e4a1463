package bot_test

import (
	"os"
	"testing"

	"fleetdiff/internal/testkit/bottest"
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
