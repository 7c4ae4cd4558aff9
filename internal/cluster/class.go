package cluster

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultClassAnnotation marks the StorageClass of the claims that name none.
const DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// IsDefaultClass honours the beta annotation too, as the API server does.
func IsDefaultClass(class *storagev1.StorageClass) bool {
	return class.Annotations[DefaultClassAnnotation] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// DefaultClass picks among some classes as the API server does: the newest default, and of those
// the first by name. One that is yet to be created is newer than any. It returns nil if none is a default.
func DefaultClass(classes []*storagev1.StorageClass, isNew func(*storagev1.StorageClass) bool) *storagev1.StorageClass {
	outranks := func(a, b *storagev1.StorageClass) bool {
		newA, newB := isNew != nil && isNew(a), isNew != nil && isNew(b)
		switch {
		case newA != newB:
			return newA
		case !newA && !a.CreationTimestamp.Equal(&b.CreationTimestamp):
			return a.CreationTimestamp.After(b.CreationTimestamp.Time)
		}
		return a.Name < b.Name
	}
	var chosen *storagev1.StorageClass
	for _, class := range classes {
		if IsDefaultClass(class) && (chosen == nil || outranks(class, chosen)) {
			chosen = class
		}
	}
	return chosen
}

// DefaultClass returns the class of the claims that name none, or nil.
func (v *View) DefaultClass() *storagev1.StorageClass {
	var classes, applied []*storagev1.StorageClass
	for class, object := range Each[*storagev1.StorageClass](v, "StorageClass", "") {
		switch live := v.Existing(object.Ref); {
		case !v.Applied(object):
		case live == nil:
			applied = append(applied, class)
		default:
			// An apply does not make it newer.
			class = class.DeepCopy()
			class.CreationTimestamp = live.Value.(metav1.Object).GetCreationTimestamp()
		}
		classes = append(classes, class)
	}
	return DefaultClass(classes, func(class *storagev1.StorageClass) bool { return slices.Contains(applied, class) })
}
