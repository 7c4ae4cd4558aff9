package trim

import (
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// statedPaths lists what the last apply stated of the immutable fields that an object may do without.
// The next apply removes those that it leaves out, and keeps all else.
const statedPaths evidence = "evidence.berth.dev/stated"

// WasStated reports whether the last apply of a trimmed object stated a field, or one below it.
// The path joins the names of fields and the keys of maps with dots.
func WasStated(live runtime.Object, path string) bool {
	return slices.ContainsFunc(strings.Fields(statedPaths.of(live)), func(stated string) bool {
		return stated == path || strings.HasPrefix(stated, path+".")
	})
}

func statedRoots(object kinds.Object) []string {
	switch object.(type) {
	case *storagev1.StorageClass:
		return []string{"parameters"}
	case *appsv1.StatefulSet:
		return []string{"spec.serviceName"}
	case *batchv1.Job:
		return []string{"spec.template"}
	}
	return nil
}

// noteStated takes an object that is trimmed already, so that no key of what was dropped is kept.
func noteStated(object kinds.Object, applied string) {
	var written, trimmed map[string]any
	roots := statedRoots(object)
	if roots == nil || applied == "" || json.Unmarshal([]byte(applied), &written) != nil || !recode(object, &trimmed) {
		return
	}
	keepFields(written, roots...)
	paths := sharedLeaves("", written, trimmed)
	slices.Sort(paths)
	statedPaths.note(object, strings.Join(paths, " "))
}

func sharedLeaves(prefix string, a, b map[string]any) (paths []string) {
	for key, value := range a {
		if below, isMap := value.(map[string]any); isMap {
			other, _ := b[key].(map[string]any)
			paths = append(paths, sharedLeaves(prefix+key+".", below, other)...)
		} else if value != nil && b[key] != nil {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
