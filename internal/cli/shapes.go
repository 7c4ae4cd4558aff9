package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cluster/shape"
)

func (a *app) shapesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shapes [NAME]",
		Short: "List the built-in clusters, or print one as a shape file",
		Long: `A shape is a cluster reduced to its topology: nodes, zones, role labels and
taints. Its nodes are as large as needed. What it cannot know, such as the names
of zones or a StorageClass, is assumed to suit the manifests and listed in the
report.

With --from-cluster, prints the shape of a live cluster or a snapshot: its pools
and storage classes, and no workloads. With no cluster named, the current
context is read.`,
		Example: `  # Check against every built-in shape
  berth check app.yaml --shape all

  # Start a shape of your own from a built-in one
  berth shapes ha > prod.yaml
  berth check app.yaml --cluster prod.yaml

  # Keep the shape of the current context, for a pipeline to check against
  berth shapes --from-cluster > prod.yaml`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: shape.Every(),
	}
	clusters := a.newClusterFlags(cmd, currentContext)
	fromCluster := cmd.Flags().Bool("from-cluster", false, "print the shape of a live cluster or a snapshot")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var text []byte
		var err error
		switch {
		case *fromCluster:
			clusters.files = append(clusters.files, args...)
			text, err = a.shapeOf(cmd.Context(), clusters)
		case clusters.named():
			err = errors.New("a cluster is named; add --from-cluster to print its shape")
		case len(args) == 0:
			return a.listShapes()
		default:
			text, err = shape.File(args[0])
		}
		if err == nil {
			err = a.printYAML(text)
		}
		return err
	}
	return cmd
}

func (a *app) shapeOf(ctx context.Context, clusters *clusterFlags) ([]byte, error) {
	target, err := clusters.target(ctx)
	if err != nil {
		return nil, err
	}
	c := target.Build(nil)
	a.stderr.clear()
	if len(c.Unread) > 0 {
		a.warn("the shape leaves out what could not be read: " + strings.Join(c.Unread, ", "))
	}
	return shape.FromCluster(c)
}

func (a *app) listShapes() error {
	shapes, err := shape.Select(shape.Every())
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tNODES\tZONES\tDESCRIPTION")
	for _, s := range shapes {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", s.Name, s.Nodes(), s.Zones(), s.Description)
	}
	return table.Flush()
}
