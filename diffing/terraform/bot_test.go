package terraform_test

import (
	"os"
	"path/filepath"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/testenv"
)

func TestTheBotCommentsOnTheExample(t *testing.T) {
	using(t, "tofu")
	example := filepath.Join(testenv.Root(), "examples", "terraform")
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(example, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	const module, staging = "modules/service/main.tf", "envs/staging/main.tf"
	repo := testenv.NewRepo(t, nil)
	if err := os.CopyFS(repo, os.DirFS(filepath.Join(example, "main"))); err != nil {
		t.Fatal(err)
	}
	testenv.Commit(t, repo, "Add the example", nil)
	testenv.Branch(t, repo, "change",
		testenv.Files{module: read("change/" + module), staging: read("change/" + staging)})

	bot := bottest.New(t, testenv.Binary(t))
	project := bot.GitLab.AddProject("ops/terraform", repo)
	bot.Serve()
	mr := project.Open("change")
	holds(t, bot.AwaitResult(mr, "failed"), "2 of 2 roots affected", "size 200 -> 400", `input.kernel: "6.12"`,
		module+":10",
		"Likely cosmetic: 4 resources", "Already pending", "would also destroy 1 resource")

	testenv.Git(t, repo, "checkout", "--quiet", "change")
	testenv.Commit(t, repo, "Keep the disk", testenv.Files{staging: read("main/" + staging)})
	project.Pushed("change")
	comment := bot.AwaitResult(mr, "success")
	holds(t, comment, "would also destroy 1 resource")
	lacks(t, comment, "size 200 -> 400")
}
