package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/output"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Why is this pod or workload Pending now, and what would free it?",
		Long: `Why is this pod or workload Pending now, and what would free it?

Groups the nodes by all the reasons that refuse the pod, with the numbers, and
names the nearest miss. KIND is written as for kubectl; a NAME alone is a pod.

With no cluster named, the current context is read.`,
		Example: `  # A pod of the current context
  berth explain pod/db-2 -n shop

  # The Pending pods of a workload, in a snapshot
  berth explain deploy/web --cluster prod.json.gz`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return fmt.Errorf("name one pod or workload, as in '%s pod/db-2'", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"pod/", "deployment/", "statefulset/", "daemonset/", "job/"},
			cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	}
	f := a.newJobFlags(cmd, currentContext)
	var flags reportFlags
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := parseRef(strings.Join(args, "/"))
		if err != nil {
			return err
		}
		return f.run(cmd, func(ctx context.Context, job check.Job) error {
			ref.Namespace = cmp.Or(ref.Namespace, f.clusters.namespace(), "default")
			r, err := job.Explain(ctx, ref)
			if err != nil {
				return err
			}
			return a.print(r, &flags, output.Options{ClusterFile: f.clusters.firstFile()})
		})
	}
	return cmd
}

// parseRef reads NAME, KIND/NAME, or KIND/NAMESPACE/NAME as reports write it.
func parseRef(text string) (manifest.Ref, error) {
	var ref manifest.Ref
	switch parts := strings.Split(text, "/"); len(parts) {
	case 1:
		ref = manifest.Ref{Kind: "Pod", Name: parts[0]}
	case 2:
		ref = manifest.Ref{Kind: kindNamed(parts[0]), Name: parts[1]}
	case 3:
		ref = manifest.Ref{Kind: kindNamed(parts[0]), Namespace: parts[1], Name: parts[2]}
	}
	if ref.Kind == "" || ref.Name == "" {
		return ref, fmt.Errorf("%q is not KIND/NAME, such as pod/db-2", text)
	}
	return ref, nil
}

// kindNamed resolves kubectl's spellings. Any other word is taken as the kind
// of a custom resource.
func kindNamed(word string) string {
	word, _, _ = strings.Cut(word, ".") // deployments.apps
	lower := strings.ToLower(word)
	for _, kind := range kinds.Workloads() {
		if lower == kind.Short || lower == kind.Resource || lower == strings.ToLower(kind.Kind) {
			return kind.Kind
		}
	}
	return word
}
