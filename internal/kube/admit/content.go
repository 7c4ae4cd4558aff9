package admit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/input/manifest"
)

// content compares a ConfigMap or a Secret with that of a previous release. A cluster's own are never read.
func (u *update) content(old, next *manifest.Object) {
	before, after := old.Value.(*unstructured.Unstructured).Object, next.Value.(*unstructured.Unstructured).Object
	typeOf := func(secret map[string]any) string {
		name, _ := secret["type"].(string)
		return cmp.Or(name, string(corev1.SecretTypeOpaque))
	}
	was, is := typeOf(before), typeOf(after)
	if was != is && !strings.Contains(was+is, encrypted) {
		u.refuse("type", immutable)
	}
	switch {
	case before["immutable"] != true:
	case after["immutable"] != true:
		u.refuse("immutable", "cannot be taken back")
	// A chart may look a Secret's values up in the cluster, and make random ones where it cannot.
	case next.Kind == "Secret" && next.Release().Tool == manifest.Helm:
	case dataDiffers(old, next):
		u.refuse("immutable", "is set, so its data cannot be changed")
	}
}

// encrypted begins a value of SOPS, whose text differs from one encryption to the next.
const encrypted = "ENC["

func dataDiffers(old, next *manifest.Object) bool {
	if next.Kind == "ConfigMap" {
		before, after := written[corev1.ConfigMap](old), written[corev1.ConfigMap](next)
		return before != nil && after != nil &&
			(!maps.Equal(before.Data, after.Data) || !maps.EqualFunc(before.BinaryData, after.BinaryData, bytes.Equal))
	}
	before, after := written[corev1.Secret](old), written[corev1.Secret](next)
	if before == nil || after == nil {
		return false
	}
	was, is := valuesOf(before), valuesOf(after)
	// The API server does not store stringData, so an apply cannot remove what that has set.
	maps.DeleteFunc(was, func(key string, _ []byte) bool {
		_, stays := is[key]
		return !stays && before.Data[key] == nil
	})
	return !maps.EqualFunc(was, is, bytes.Equal)
}

// written is nil where an object's text does not tell its data.
func written[T any](o *manifest.Object) *T {
	var value T
	if text, err := o.Written(); err != nil || bytes.Contains(text, []byte(encrypted)) ||
		json.Unmarshal(text, &value) != nil {
		return nil
	}
	return &value
}

func valuesOf(secret *corev1.Secret) map[string][]byte {
	values := map[string][]byte{}
	maps.Copy(values, secret.Data)
	for key, value := range secret.StringData {
		values[key] = []byte(value)
	}
	return values
}

// unquoted returns an object whose causes name their lines without showing them, as a line may hold the data too.
func unquoted(o *manifest.Object) *manifest.Object {
	hidden := *o
	hidden.Source = lineNumbers{o}
	return &hidden
}

type lineNumbers struct{ of *manifest.Object }

func (l lineNumbers) Locate(field string) manifest.Position {
	position := l.of.Locate(field)
	position.Text = ""
	return position
}
