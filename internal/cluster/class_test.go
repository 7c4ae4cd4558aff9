package cluster_test

import (
	"slices"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
)

func TestWhichClassIsTheDefault(t *testing.T) {
	class := func(name string, year int, annotation string) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: map[string]string{annotation: "true"},
			CreationTimestamp: metav1.Date(year, 1, 1, 0, 0, 0, 0, time.UTC),
		}}
	}
	const marked, beta = cluster.DefaultClassAnnotation, "storageclass.beta.kubernetes.io/is-default-class"
	isNew := func(c *storagev1.StorageClass) bool { return c.Name == "new" }
	for want, classes := range map[string][]*storagev1.StorageClass{
		"":      {class("plain", 2025, "other")},
		"later": {class("earlier", 2024, marked), class("later", 2025, beta), class("plain", 2026, "other")},
		"a":     {class("a", 2025, marked), class("b", 2025, marked)},
		"new":   {class("a", 2025, marked), class("new", 1, marked)},
	} {
		for range 2 {
			got := ""
			if chosen := cluster.DefaultClass(classes, isNew); chosen != nil {
				got = chosen.Name
			}
			if slices.Reverse(classes); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
