package snapshot

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
)

// Write streams a snapshot, an object to a line. The same cluster gives the same bytes.
func Write(ctx context.Context, w io.Writer, c inventory.Cluster) error {
	h := header{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: headerKind},
		Metadata: named{c.Name}, Unread: slices.Sorted(slices.Values(c.Unread)),
		Partial: !c.Complete, Evidence: !c.LacksEvidence, APIVersions: c.APIVersions,
	}
	if c.Minor > 0 {
		h.KubernetesVersion = fmt.Sprintf("1.%d", c.Minor)
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 1<<16)
	_, _ = out.Write(manifest.EscapeJSON(text[:len(text)-1]))
	_, _ = out.WriteString(`,"items":[`)

	objects := slices.Clone(c.Objects)
	inventory.Sort(objects)
	hosts := hostNames(objects)
	separator := "\n"
	for _, o := range objects {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if text, err = encode(o, hosts); err != nil {
			return fmt.Errorf("%s: %w", o.Ref, err)
		}
		if text != nil {
			_, _ = out.WriteString(separator)
			_, _ = out.Write(manifest.EscapeJSON(text))
			separator = ",\n"
		}
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// WriteFile writes a snapshot, gzipped if the name ends in .gz. A file appears
// whole or not at all, and a new one is readable only by its owner.
func WriteFile(ctx context.Context, path string, c inventory.Cluster) error {
	write := func(w io.Writer) error {
		if !strings.HasSuffix(strings.ToLower(path), ".gz") {
			return Write(ctx, w, c)
		}
		zipped := gzip.NewWriter(w)
		return errors.Join(Write(ctx, zipped, c), zipped.Close())
	}
	err := replace(path, write)
	// The name of the temporary file would only confuse.
	if inPath := (*fs.PathError)(nil); errors.As(err, &inPath) {
		err = inPath.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		// A pipe or a device, such as /dev/stdout, must be written to and not replaced.
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(stream), stream.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	if statErr == nil {
		err = temporary.Chmod(old.Mode().Perm())
	}
	if err := errors.Join(err, write(temporary), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
