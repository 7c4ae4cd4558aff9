package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/watch"
	"github.com/berth/berth/internal/work"
)

type watchFlags struct {
	*jobFlags
	listen   string
	interval time.Duration
}

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch --metrics-listen HOST:PORT",
		Short: "Keep checking a cluster, and serve the findings as metrics",
		Long: `Keep checking a cluster, and serve the findings as metrics.

It serves /metrics, /healthz, /readyz, /report.json and, at /, the HTML report,
in plain HTTP with no login. It only lists and watches. With no cluster named,
the current context is followed or, inside a pod, the pod's own cluster.
--timeout bounds each check. Logs are JSON lines on stderr.`,
		Example: `  # Follow the current context
  berth watch --metrics-listen 127.0.0.1:8080

  # Try it on a snapshot
  berth watch --cluster prod.json.gz --metrics-listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}
	f := &watchFlags{jobFlags: a.newJobFlags(cmd, currentContext)}
	f.scenarios.register(cmd)
	f.registerBaseline(cmd)
	cmd.Flags().StringVar(&f.listen, "metrics-listen", "", "serve on `HOST:PORT`")
	cmd.Flags().DurationVar(&f.interval, "interval", time.Minute, "check at most once in this `DURATION`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.watch(cmd) }
	return cmd
}

func (f *watchFlags) watch(cmd *cobra.Command) (err error) {
	clusters := f.clusters
	switch {
	case f.listen == "":
		return errors.New("--metrics-listen is needed, such as 127.0.0.1:8080")
	case f.interval <= 0:
		return errors.New("--interval must be above 0")
	case len(clusters.shapes) > 0 || clusters.live() && len(clusters.files) > 0:
		return errors.New("watch takes one cluster that runs workloads: a live one, or --cluster")
	}
	o := watch.Options{
		Interval: f.interval,
		Timeout:  f.timeout,
		Log:      slog.New(slog.NewJSONHandler(clusters.app.stderr, nil)),
	}
	logLibrariesTo(o.Log)
	if o.Job, err = f.settings(cmd); err != nil {
		return err
	}
	o.Job.Request.Namespace = clusters.kube.namespace()
	if clusters.live() {
		if o.Cluster.Scheduler, err = clusters.schedulerConfig(); err != nil {
			return err
		}
		o.Live, o.Cluster.Name, err = clusters.kube.restConfig()
		o.Cluster.Minor = int(clusters.minor)
	} else {
		o.Job.Targets = make([]check.Target, 1)
		o.Job.Targets[0], err = clusters.target(cmd.Context())
	}
	if err != nil {
		return err
	}
	if o.Listener, err = net.Listen("tcp", f.listen); err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	defer o.Listener.Close()
	work.SpareMemory()
	return watch.Run(cmd.Context(), o)
}
