package main

import (
	"errors"

	"github.com/spf13/cobra"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/saved"
)

func newReportCommand() *cobra.Command {
	var out output
	var configFile string
	var basePlans []string
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Report on Terraform plans, PCC results or a saved report",
		Long: `Reads results that were made elsewhere, and needs no repository or credentials:

  Terraform and OpenTofu plans, as JSON (show -json) or as text, also inside a CI log
  host.json files of Wikimedia's Puppet catalog compiler (PCC)
  fleetdiff's own JSON, to print it in another format

A FILE may be gzipped, a folder of such files, or - for standard input. ROOT=FILE
names a plan's root. Given the target branch's plan too, what was already pending
is set apart from what the change does.`,
		Example: `  tofu show -json plan.bin | fleetdiff report -
  fleetdiff report change.json --base-plan main.json
  fleetdiff report plans/ --base-plan main-plans/ --format markdown
  fleetdiff report report.json --format html > report.html`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a plan, a host.json or a saved report; see `fleetdiff report --help`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := reportOn(cmd, &out, configFile, args, basePlans)
			if err != nil {
				return err
			}
			return out.emit(cmd, report)
		},
	}
	out.addFlags(cmd)
	cmd.Flags().StringArrayVar(&basePlans, "base-plan", nil,
		"a plan of the target branch, as a `file`, ROOT=FILE or a folder")
	cmd.Flags().StringVar(&configFile, "config", "", "read the gate, ignore and secrets settings from this `file`")
	return cmd
}

func reportOn(cmd *cobra.Command, out *output, configFile string, args, basePlans []string) (*report.Report, error) {
	settings, err := readSettings(configFile, nil)
	if err != nil {
		return nil, err
	}
	found, err := saved.ReadResults(cmd.Context(), args)
	if err != nil {
		return nil, err
	}
	if report := found.Report; report != nil && len(basePlans) == 0 {
		if configFile != "" {
			diffing.Rejudge(report, settings.Gate)
		}
		return report, nil
	}
	finders, err := found.Finders(cmd.Context(), basePlans)
	if err != nil {
		return nil, err
	}
	return out.run(cmd, &diffing.Job{Settings: *settings}, finders...)
}
