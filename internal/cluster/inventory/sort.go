package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/input/manifest"
)

// Sort puts objects in order of kind, namespace and name, so that the order in
// which they arrived means nothing.
func Sort(objects []*manifest.Object) {
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int {
		switch { // cmp.Or would read all three texts, each a miss of the processor's cache
		case a.Kind != b.Kind:
			return strings.Compare(a.Kind, b.Kind)
		case a.Namespace != b.Namespace:
			return strings.Compare(a.Namespace, b.Namespace)
		}
		return strings.Compare(a.Name, b.Name)
	})
}
