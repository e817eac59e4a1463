package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"fleetdiff/bot/ci"
)

func newWaitCommand() *cobra.Command {
	wait := ci.Wait{Env: os.Getenv}
	cmd := &cobra.Command{
		Use:   "wait --bot URL",
		Short: "Wait in a GitLab CI job for the bot's verdict",
		Long: `Asks the bot for its verdict on the job's merge request, commit and target branch,
until there is one. As a job of the project's own pipeline, it keeps the merge
blocked while the bot is down. It needs no token and no clone.

Exit status: 0 passed, 1 blocked, 2 no answer.`,
		Example: `  fleetdiff wait --bot https://fleetdiff.example.com
  fleetdiff wait --bot https://fleetdiff.example.com --timeout 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			wait.Log = cmd.ErrOrStderr()
			passed, err := wait.Do(cmd.Context())
			if err == nil && !passed {
				return errBlocked
			}
			return err
		},
	}
	cmd.Flags().StringVar(&wait.Bot, "bot", "", "the bot's `address`")
	cmd.Flags().DurationVar(&wait.Timeout, "timeout", 30*time.Minute, "how long to wait for a verdict")
	return cmd
}
