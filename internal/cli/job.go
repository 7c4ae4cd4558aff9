package cli

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/check/ignore"
	"github.com/berth/berth/internal/work"
)

const (
	smallHeap = 96 << 20
	// A cluster with more objects than this takes so much memory that it is worth saving some.
	manyObjects = 50_000
)

// jobFlags are what every command that asks the engine has in common.
type jobFlags struct {
	clusters  *clusterFlags
	scenarios scenarioFlags
	config    configFlag
	baseline  string
	timeout   time.Duration
}

// newJobFlags adds the cluster flags, --config and --timeout. A command that
// plays scenarios also registers scenarios.
func (a *app) newJobFlags(cmd *cobra.Command, otherwise fallback) *jobFlags {
	f := &jobFlags{clusters: a.newClusterFlags(cmd, otherwise)}
	f.config.register(cmd)
	cmd.Flags().
		DurationVar(&f.timeout, "timeout", 0, "stop after this `DURATION`, such as 2m, and say what was not checked")
	return f
}

func (f *jobFlags) registerBaseline(cmd *cobra.Command) {
	addGroup(cmd, groupReport, func(flags *pflag.FlagSet) {
		flags.StringVar(&f.baseline, "baseline", "", "fail only on findings that this JSON `REPORT` does not have")
	})
}

// run reads the configuration, the baseline and the clusters, and hands do a
// job without manifests, and a context that Ctrl-C and --timeout end.
func (f *jobFlags) run(cmd *cobra.Command, do func(context.Context, check.Job) error) error {
	job, err := f.settings(cmd)
	if err != nil {
		return err
	}
	// Memory that is never touched is not resident. It keeps the collector from running again and again on a small heap.
	ballast := make([]byte, smallHeap)
	defer func() { runtime.KeepAlive(ballast) }()
	ctx, cancel := withTimeout(cmd.Context(), f.timeout)
	defer cancel()
	if job.Targets, err = f.clusters.targets(ctx); err != nil {
		return err
	}
	objects := 0
	for _, target := range job.Targets {
		objects += target.Objects()
	}
	if objects > manyObjects {
		ballast = nil
		work.CollectLate(objects)
	}
	return do(ctx, job)
}

// settings returns a job without manifests or clusters.
func (f *jobFlags) settings(cmd *cobra.Command) (check.Job, error) {
	a := f.clusters.app
	c, err := f.config.load(cmd, f.clusters)
	if err != nil {
		return check.Job{}, err
	}
	if f.timeout < 0 {
		return check.Job{}, errors.New("--timeout cannot be negative")
	}
	job := check.Job{Drivers: c.Drivers, Profiles: c.Profiles, Ignore: c.Ignore, Warn: a.warn}
	job.Progress = func(cluster string, done, total int) {
		a.stderr.progress("checking %s: %d of %d", cluster, done, total)
	}
	if job.Request, err = f.scenarios.request(); err != nil {
		return job, err
	}
	job.Request.Needs = c.Needs
	if f.baseline != "" {
		data, err := os.ReadFile(f.baseline)
		if err != nil {
			return job, err
		}
		if job.Baseline, err = ignore.ParseBaseline(f.baseline, data); err != nil {
			return job, err
		}
	}
	return job, nil
}
