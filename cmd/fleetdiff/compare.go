package main

import (
	"errors"

	"github.com/spf13/cobra"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/saved"
)

type compareFlags struct {
	output
	configFile string
}

func newCompareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Compare two saved catalogs or pillar dumps, or two folders of them",
		Long: `Reads Puppet catalogs, Salt's pillar.items, the output of reclass or of fleetdiff render,
or any map in JSON or YAML, plain or gzipped. In a folder, each file is one host and
is named after it. One side may be - for standard input. Needs no repository.`,
		Example: `  fleetdiff compare old/web01.json new/web01.json
  salt '*' pillar.items unmask=True --out=json | fleetdiff compare yesterday.json -
  fleetdiff compare --format markdown catalogs/main catalogs/change`,
		RunE: flags.compare,
	}
	flags.addFlags(cmd)
	cmd.Flags().StringVar(&flags.configFile, "config", "", "read the gate, ignore and secret rules from this `file`")
	return cmd
}

func (f *compareFlags) compare(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return errors.New("compare takes two files or two folders: fleetdiff compare BEFORE AFTER")
	}
	settings, err := readSettings(f.configFile, nil)
	if err != nil {
		return err
	}
	job := &diffing.Job{Change: report.Change{BaseName: args[0], HeadName: args[1]}, Settings: *settings}
	pair, err := saved.Pair(cmd.Context(), settings, args[0], args[1])
	if err != nil {
		return err
	}
	job.Jobs, job.Notes = min(job.Workers(), pair.Room()), pair.Notes
	report, err := f.run(cmd, job, pair.Finder)
	if err != nil {
		return err
	}
	return f.emit(cmd, report)
}
