package cli

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/manifest"
)

// inputFlags name the manifests, beside the command's arguments.
type inputFlags struct {
	files, values, set []string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	addGroup(cmd, groupInput, func(flags *pflag.FlagSet) {
		flags.StringArrayVarP(&f.files, "filename", "f", nil, "one more `PATH` (repeatable)")
		flags.StringArrayVar(&f.values, "values", nil, "a values `FILE` for Helm charts (repeatable)")
		flags.StringArrayVar(&f.set, "set", nil, "a `KEY=VALUE` for Helm charts (repeatable)")
	})
}

// paths joins the arguments and -f.
func (f *inputFlags) paths(args []string) []string { return slices.Concat(args, f.files) }

// readManifests reads paths, with charts rendered for Kubernetes 1.minor, and
// prints the warnings. The result is never nil, even for empty input.
func (a *app) readManifests(ctx context.Context, _ *inputFlags, paths []string, namespace string, _ int) ([]*manifest.Object, error) {
	set, err := untilStopped(ctx, "reading the manifests", func() (*manifest.Set, error) {
		return a.readPaths(ctx, paths, manifest.Options{Namespace: namespace})
	})
	if err != nil {
		return nil, err
	}
	return append([]*manifest.Object{}, set.Objects...), nil
}

func (a *app) readPaths(_ context.Context, paths []string, opts manifest.Options) (*manifest.Set, error) {
	var sets []*manifest.Set
	for _, path := range paths {
		in := a.stdin
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			in = file
		}
		set, err := manifest.ReadPart(path, in, opts)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	set, err := manifest.Join(opts.Role, sets...)
	if err != nil {
		return nil, err
	}
	for _, w := range set.Warnings {
		a.warn(w.String())
	}
	return set, nil
}
