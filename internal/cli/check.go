package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/source"
	"github.com/berth/berth/internal/output"
)

type checkFlags struct {
	*jobFlags
	input      inputFlags
	report     reportFlags
	from       []string
	since      string
	allowEmpty bool
	fixCommand string
	changes    changeList
	ask        check.Command
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Will these manifests be placed, and stay placeable?",
		Long: `Will these manifests be placed, and stay placeable?

PATH is a file, a folder, - for stdin, a Kustomize folder, a Helm chart, or a
Flux or Argo CD repository. With no PATH, the workloads already in the cluster
are checked.

` + a.whichCluster(),
		Example: `  # Check a folder
  berth check deploy/

  # Check a chart on every built-in shape
  berth check charts/shop --values prod.yaml --shape all

  # Gate a pull request to a Flux or Argo CD repository
  berth check . --since origin/main --fetch

  # Play an update from the last release
  berth check v2.yaml --from v1.yaml

  # Could this node of the live cluster be drained?
  berth check --live --scenario drain=worker-3

  # What if this pool went?
  berth check --live --what-if remove=pool=old

  # In a pipeline, fail only on new findings
  kustomize build overlays/prod | berth check - --baseline berth.json -o sarif`,
	}
	a.asksOfManifests(cmd, defaultShape, check.Job.Run)
	return cmd
}

func registerFrom(flags *pflag.FlagSet, paths *[]string) {
	const usage = "deploy the release at `PATH` first, then update it to the manifests (repeatable)"
	flags.StringArrayVar(paths, "from", nil, usage)
}

// asksOfManifests gives a command the flags and the arguments of check.
func (a *app) asksOfManifests(cmd *cobra.Command, otherwise fallback, ask check.Command) {
	f := &checkFlags{jobFlags: a.newJobFlags(cmd, otherwise), ask: ask}
	f.changes.register(cmd)
	f.input.register(cmd)
	addGroup(cmd, groupInput, func(flags *pflag.FlagSet) {
		registerFrom(flags, &f.from)
		flags.StringVar(
			&f.since,
			"since",
			"",
			"check what differs from the git commit `REF`; fail only on what is new or worse",
		)
		flags.BoolVar(&f.allowEmpty, "allow-empty", false, "exit 0, not 3, when there is no workload to check")
	})
	f.scenarios.register(cmd)
	f.report.register(cmd)
	f.registerBaseline(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths := f.input.paths(args)
		if err := f.validate(paths); err != nil {
			return err
		}
		f.fixCommand = a.fixCommand(paths, cmd.Flags())
		return f.run(cmd, func(ctx context.Context, job check.Job) error { return a.check(ctx, job, f, paths) })
	}
}

// whichCluster is the help of the commands that default to a shape.
func (a *app) whichCluster() string {
	if a.plugin {
		return "With no cluster named, the current context is read."
	}
	return "With no cluster named, the shape three-zones is used and no cluster is contacted."
}

func (f *checkFlags) validate(paths []string) error {
	switch {
	case len(paths) == 0 && f.since != "":
		return errors.New("--since needs a PATH in a git repository")
	case len(paths) == 0 && len(f.from) > 0:
		return errors.New("--from needs a PATH to update to")
	case len(paths) == 0 && len(f.input.values)+len(f.input.set) > 0:
		return errors.New("--values and --set need the PATH of a Helm chart")
	}
	return readsStdinOnce(slices.Concat(paths, f.from, f.clusters.files))
}

func (a *app) check(ctx context.Context, job check.Job, f *checkFlags, paths []string) error {
	job.AllowEmpty, job.Brief, job.WhatIf = f.allowEmpty, f.report.brief(), f.changes
	job.Request.BareNotes = job.Brief
	switch {
	case len(paths) > 0:
		return a.checkUnits(ctx, job, f, paths)
	case len(f.clusters.files) > 0 || f.clusters.live():
		job.Request.Namespace = f.clusters.kube.namespace()
	default:
		return fmt.Errorf(
			"nothing to check: give a PATH, - for stdin, or a cluster with --live or --cluster\nSee '%s check --help'",
			a.name(),
		)
	}
	r, err := f.ask(job, ctx)
	if err != nil {
		return err
	}
	return a.print(r, &f.report, output.Options{Locate: locator(nil), ClusterFile: f.clusters.firstFile()})
}

func (a *app) checkUnits(ctx context.Context, job check.Job, f *checkFlags, paths []string) error {
	units, err := a.readUnits(ctx, job, f.jobFlags, &f.input, paths, f.from)
	if err != nil {
		return err
	}
	if f.since != "" {
		var commit *source.Commit
		if units.Since, commit, err = a.readSince(ctx, f, units, paths); err != nil {
			return err
		}
		defer commit.Close()
	}
	r, err := units.Run(ctx, job, f.ask)
	if err != nil {
		return err
	}
	objects := units.Objects()
	opts := output.Options{Locate: locator(objects), ClusterFile: f.clusters.firstFile()}
	mayEdit := func(o *manifest.Object) bool { return o.Editable || o.Release() != manifest.Release{} }
	// berth fix takes no --what-if, so it would not find the same fixes.
	if len(f.changes) == 0 && slices.ContainsFunc(objects, mayEdit) {
		opts.FixCommand = f.fixCommand
	}
	return a.print(r, &f.report, opts)
}

// locator finds a workload's own place in the manifests.
func locator(objects []*manifest.Object) func(string) (string, int) {
	byName := make(map[string]*manifest.Object, len(objects))
	for _, o := range objects {
		byName[o.String()] = o
	}
	return func(workload string) (string, int) {
		at := byName[workload].Locate("metadata.name")
		return at.File, at.Line
	}
}
