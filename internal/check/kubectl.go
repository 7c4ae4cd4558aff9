package check

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// kubectlLines gives the commands that apply a fix to a cluster's own objects. The API server
// would refuse a patch to an immutable field, so such a fix has none.
func kubectlLines(fix report.Fix, view *cluster.View, flags []string) (lines []string) {
	if fix.Immutable {
		return nil
	}
	for _, object := range fix.Creates {
		words := slices.Concat([]string{"kubectl"}, flags, []string{"create", "-f", "-"})
		lines = append(lines, shellLine([]string{"printf", "%s", string(object)})+" | "+shellLine(words))
	}
	if len(fix.Patch) == 0 {
		return lines
	}
	for _, edit := range append([]report.Edit{{Object: fix.Object, Patch: fix.Patch}}, fix.Also...) {
		ref := manifest.ParseRef(edit.Object)
		words := slices.Concat([]string{"kubectl"}, flags, []string{"patch", resourceOf(view, ref) + "/" + ref.Name})
		if ref.Namespace != "" {
			words = append(words, "-n", ref.Namespace)
		}
		patch, _ := json.Marshal(edit.Patch) // its values are JSON already
		words = append(words, "--type=json", "-p", string(patch))
		lines = append(lines, shellLine(words))
	}
	return lines
}

// resourceOf adds its group to a custom kind, since several operators have a Cluster.
func resourceOf(view *cluster.View, ref manifest.Ref) string {
	name, o := strings.ToLower(ref.Kind), view.Find(ref)
	if by := o.Resource(); by != nil && by.Ref == ref {
		o = by
	}
	if custom := manifest.As[unstructured.Unstructured](o); custom != nil {
		name += "." + custom.GroupVersionKind().Group
	}
	return name
}

func shellLine(words []string) string {
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}

var safeInShell = regexp.MustCompile(`^[\w./:=,@+-]+$`)

// ShellWord quotes a text so that a POSIX shell takes it as one word.
func ShellWord(s string) string {
	if safeInShell.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
