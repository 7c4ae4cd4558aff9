package adapt

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth/berth/internal/source"
)

// File is one input, as it was read or rendered.
type File struct {
	Name string
	Data []byte
	// InFolder marks a file that the user did not name, and that may be no manifest.
	InFolder bool
}

// Read returns the text behind each path: a file, - for stdin, a Kustomize
// folder, a Helm chart, or a folder of files.
func Read(ctx context.Context, paths []string, options source.Options) ([]File, error) {
	var files []File
	for _, path := range paths {
		if name := filepath.Base(path); name == "Chart.yaml" || slices.Contains(konfig.RecognizedKustomizationFileNames(), name) {
			path = filepath.Dir(path)
		}
		file := File{Name: path}
		info, err := os.Stat(path)
		switch {
		case path == "-":
			file.Name = "<stdin>"
			file.Data, err = readAll(options.Stdin)
		case err != nil:
		case isChart(path):
			file.Data, err = renderChart(ctx, path, options)
		case isKustomization(path):
			file.Data, err = renderKustomization(path)
		case info.IsDir():
			inside, err := readFolder(path, nil)
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
			continue
		default:
			file.Data, err = readFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, withoutPath(err))
		}
		files = append(files, file)
	}
	return files, nil
}

func withoutPath(err error) error {
	if inner := (*os.PathError)(nil); errors.As(err, &inner) {
		return inner.Err
	}
	return err
}

func holds(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

func isChart(path string) bool { return strings.HasSuffix(path, ".tgz") || holds(path, "Chart.yaml") }

func isKustomization(path string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return holds(path, name) })
}

// readFolder follows links, except back to one of the folders above.
func readFolder(folder string, above []os.FileInfo) ([]File, error) {
	info, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil, err
	}
	if isChart(folder) || isKustomization(folder) {
		return nil, fmt.Errorf("%s: name this chart or Kustomize folder as a PATH of its own, since adapt prints what is to be applied", folder)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
		switch target, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && target.IsDir():
			inside, err := readFolder(path, append(above, info))
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		case slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl", ".ndjson"}, extension):
			data, err := readFile(path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
			}
			files = append(files, File{Name: path, Data: data, InFolder: true})
		}
	}
	return files, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(in)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

func renderChart(ctx context.Context, path string, options source.Options) ([]byte, error) {
	// A relative path could be taken for a flag, or for a chart of a repository.
	chart, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	args := []string{"template", chart, "--namespace=" + cmp.Or(options.Namespace, "default")}
	if options.Minor != 0 {
		args = append(args, fmt.Sprintf("--kube-version=1.%d.0", options.Minor))
	}
	for _, file := range options.Values {
		args = append(args, "--values="+file)
	}
	for _, value := range options.Set {
		args = append(args, "--set="+value)
	}
	text, err := exec.CommandContext(ctx, "helm", args...).Output()
	if failure := (*exec.ExitError)(nil); errors.As(err, &failure) {
		return nil, fmt.Errorf("helm template failed: %s", bytes.TrimSpace(failure.Stderr))
	} else if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("this is a Helm chart, and helm is not on PATH; install it, or pipe rendered manifests in as -")
	}
	return text, err
}

func renderKustomization(path string) (text []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Kustomize panics on some malformed input
			err = fmt.Errorf("kustomize failed: %v", cause)
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), path)
	if err != nil {
		return nil, fmt.Errorf("kustomize failed: %w", err)
	}
	return resources.AsYaml()
}
