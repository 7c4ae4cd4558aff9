package validate

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var subscripted = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.+)'\]$`)

// podFieldRef checks what only a file can be told of its pod, or only a variable.
func (v *validator) podFieldRef(ref *corev1.ObjectFieldSelector, inFile bool, parent *field.Path) {
	if ref == nil {
		return
	}
	name, at := ref.FieldPath, parent.Child("fieldRef", "fieldPath")
	switch parts := subscripted.FindStringSubmatch(name); {
	case isPlaceholder(name):
	case parts != nil && parts[1] == "labels":
		v.text(parts[2], at, content.IsLabelKey)
	case parts != nil:
		v.text(strings.ToLower(parts[2]), at, content.IsLabelKey)
	case inFile && !strings.HasPrefix(name, "metadata."):
		v.invalid(at, name, "can be given only to a variable")
	case !inFile && (name == "metadata.labels" || name == "metadata.annotations"):
		v.invalid(at, name, "can be given whole only to a file")
	}
}

func (v *validator) divisor(ref *corev1.ResourceFieldSelector, path *field.Path) {
	units := []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
	if strings.HasSuffix(ref.Resource, ".cpu") {
		units = []string{"1m", "1"}
	}
	if divisor := ref.Divisor.String(); !ref.Divisor.IsZero() && !slices.Contains(units, divisor) {
		v.invalid(path.Child("divisor"), divisor, "must be one of %s", strings.Join(units, ", "))
	}
}

// projectedFiles checks that no two of a projected volume's items have one path.
func (v *validator) projectedFiles(sources []corev1.VolumeProjection, path *field.Path) {
	taken := sets.New[string]()
	for i, source := range sources {
		var items []corev1.KeyToPath
		switch {
		case source.ConfigMap != nil:
			items = source.ConfigMap.Items
		case source.Secret != nil:
			items = source.Secret.Items
		case source.DownwardAPI != nil:
			for _, item := range source.DownwardAPI.Items {
				items = append(items, corev1.KeyToPath{Path: item.Path})
			}
		}
		for _, item := range items {
			if taken.Has(item.Path) {
				v.invalid(path.Index(i), item.Path, "is the path of two files")
			}
			taken.Insert(item.Path)
		}
	}
}
