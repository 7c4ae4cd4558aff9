package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/analysis/adapt"
	"github.com/berth/berth/internal/input/source"
	"github.com/berth/berth/internal/output"
)

type adaptFlags struct {
	clusters     *clusterFlags
	input        inputFlags
	config       configFlag
	maxReplicas  int32
	controlPlane bool
	annotate     bool
}

func (a *app) adaptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adapt [PATH...]",
		Short: "Fit replicas, anti-affinity, rollout, selector and budget to a cluster",
		Long: `Fit replicas, anti-affinity, rollout, selector and budget to a cluster.

The manifests go to stdout with only those lines changed, and each change is
told on stderr. No file is written. With no PATH stdin is read, so that adapt can
be a Helm post-renderer or a Kustomize function.

` + a.whichCluster(),
		Example: `  # Fit an operator to a two-node cluster
  berth adapt operator.yaml --shape two-node --control-plane --max-replicas 3

  # Fit a chart to the live cluster, and check the result
  helm template shop charts/shop | berth adapt - --live | berth check - --live`,
	}
	f := &adaptFlags{clusters: a.newClusterFlags(cmd, defaultShape)}
	f.input.register(cmd)
	f.config.register(cmd)
	cmd.Flags().Int32Var(&f.maxReplicas, "max-replicas", 0, "give no Deployment more than `N` replicas (default: its own)")
	cmd.Flags().
		BoolVar(&f.controlPlane, "control-plane", false,
			"the Deployments are control-plane components: size them by the topology, and run them there")
	cmd.Flags().BoolVar(&f.annotate, "annotate", false,
		"also write the changes and warnings on the objects, as annotations (default: when Helm runs adapt)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.adapt(cmd, f, f.input.paths(args)) }
	return cmd
}

func (a *app) adapt(cmd *cobra.Command, f *adaptFlags, paths []string) error {
	ctx := cmd.Context()
	if len(paths) == 0 {
		if isTerminal(a.stdin) {
			return fmt.Errorf("nothing to adapt: give a PATH, or - for stdin\nSee '%s adapt --help'", a.name())
		}
		paths = []string{"-"}
	}
	if err := readsStdinOnce(slices.Concat(paths, f.clusters.files)); err != nil {
		return err
	}
	// Stdin comes first, since a function's input may name the cluster.
	var files []source.Text
	fromStdinAlone := slices.Equal(paths, []string{"-"})
	if fromStdinAlone {
		var err error
		if files, err = a.readTexts(ctx, paths, source.Options{}); err != nil {
			return err
		}
		if err := f.takeFunctionSettings(cmd, files[0]); err != nil {
			return err
		}
	}
	if _, err := f.config.load(cmd, f.clusters); err != nil {
		return err
	}
	if cmd.Flags().Changed("max-replicas") && f.maxReplicas < 1 {
		return errors.New("--max-replicas must be at least 1")
	}
	target, err := f.clusters.target(ctx)
	if err != nil {
		return err
	}
	namespace := f.clusters.namespace()
	if !fromStdinAlone {
		options, err := f.input.options(namespace, target)
		if err != nil {
			return err
		}
		if files, err = a.readTexts(ctx, paths, options); err != nil {
			return err
		}
	}
	// Helm 4 sets this for a plugin, and shows nothing of a post-renderer's stderr.
	underHelm := fromStdinAlone && os.Getenv("HELM_PLUGIN_NAME") != ""
	result, err := adapt.Files(files, target.Build, adapt.Options{
		MaxReplicas:  int(f.maxReplicas),
		ControlPlane: f.controlPlane,
		Namespace:    namespace,
		Annotate:     f.annotate || underHelm && !cmd.Flags().Changed("annotate"),
	})
	if err != nil {
		return err
	}
	printRemarks(a.stderr, result)
	if underHelm && a.stderr.columns == 0 {
		printRemarksOnTerminal(result)
	}
	if len(result.Changes) == 0 {
		fmt.Fprintf(a.stderr, "nothing changed for %s\n", output.Plain(target.Name))
	}
	return a.printYAML(result.Output)
}

func printRemarks(w io.Writer, result *adapt.Result) {
	for _, change := range result.Changes {
		fmt.Fprintln(w, output.Plain(change))
	}
	for _, warning := range result.Warnings {
		fmt.Fprintf(w, "berth: warning: %s\n", output.Plain(warning))
	}
}

// printRemarksOnTerminal does nothing where there is none, as in a pipeline.
func printRemarksOnTerminal(result *adapt.Result) {
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		printRemarks(terminal, result)
	}
}

func readsStdinOnce(paths []string) error {
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return errors.New("- is given twice, and stdin can be read only once")
	}
	return nil
}

func (a *app) readTexts(ctx context.Context, paths []string, options source.Options) ([]source.Text, error) {
	options.Stdin = a.stdin
	return untilStopped(
		ctx,
		"reading the manifests",
		func() ([]source.Text, error) { return source.Texts(ctx, paths, options) },
	)
}

// takeFunctionSettings gives a Kustomize function's settings to the flags that were left out.
func (f *adaptFlags) takeFunctionSettings(cmd *cobra.Command, file source.Text) error {
	settings, err := adapt.FunctionSettings(file)
	if err != nil {
		return err
	}
	known, clusterNamed := []string{"cluster", "control-plane", "max-replicas", "namespace", "shape"}, f.clusters.named()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: functionConfig.data has %q, and the settings are %q", file.Name, name, known)
		}
		if cmd.Flags().Changed(name) || clusterNamed && (name == "shape" || name == "cluster") {
			continue
		}
		if err := cmd.Flags().Set(name, settings[name]); err != nil {
			return fmt.Errorf("%s: functionConfig.data: %w", file.Name, err)
		}
	}
	return nil
}
