package operator

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// placement is all that decides where a workload's pods may go, and in which order they come.
type placement struct {
	Replicas         int
	Ordered          bool
	Order            kinds.Order
	Labels           map[string]string
	Rules            corev1.PodSpec
	Requests, Limits corev1.ResourceList
	HostPorts        []string
	Claims           map[string]corev1.PersistentVolumeClaimSpec
}

func placementOf(o *manifest.Object) placement {
	w := kinds.Of(o.Value)
	pod := &corev1.Pod{Spec: *w.Spec}
	kinds.DefaultPod(&pod.Spec)
	p := placement{
		Replicas: w.Replicas, Ordered: w.Ordered, Order: w.Update.Order, Labels: maps.Clone(w.Labels),
		Rules: corev1.PodSpec{
			Affinity: w.Spec.Affinity, NodeSelector: w.Spec.NodeSelector, Tolerations: w.Spec.Tolerations,
			TopologySpreadConstraints: w.Spec.TopologySpreadConstraints, PriorityClassName: w.Spec.PriorityClassName,
		},
		Requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}),
		Limits:   resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}),
		Claims:   map[string]corev1.PersistentVolumeClaimSpec{},
	}
	// It follows the operator's default image.
	delete(p.Labels, "app.kubernetes.io/version")
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				p.HostPorts = append(p.HostPorts, fmt.Sprint(port.HostPort, port.Protocol))
			}
		}
	}
	slices.Sort(p.HostPorts)
	for _, claim := range w.Claims {
		p.Claims[claim.Name] = claim.Spec
	}
	for _, volume := range w.Spec.Volumes {
		if volume.Ephemeral != nil {
			p.Claims[volume.Name] = volume.Ephemeral.VolumeClaimTemplate.Spec
		}
	}
	return p
}

// Each NAME-made.json is what the real operator made of NAME.yaml, as docs/operators.md describes.
func TestProfilesAgreeWithTheRealOperators(t *testing.T) {
	files, _ := filepath.Glob("testdata/real/*-made.json")
	if len(files) == 0 {
		t.Fatal("no files")
	}
	for _, file := range files {
		cluster := readFile(t, file, manifest.Cluster)
		resources := readFile(t, strings.Replace(file, "-made.json", ".yaml", 1), manifest.Manifests)
		observed, guessed := map[string]placement{}, map[string]placement{}
		for _, o := range cluster {
			if o.Kind == setKind {
				observed[o.Name] = placementOf(o)
			}
		}
		for _, o := range expand(t, resources, nil) {
			guessed[o.Name] = placementOf(o)
		}
		sameAmount := gocmp.Comparer(func(a, b resource.Quantity) bool { return a.Cmp(b) == 0 })
		if diff := gocmp.Diff(observed, guessed, sameAmount, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-real +profile):\n%s", file, diff)
		}
		// Applying what is there already must start no rollout.
		for _, o := range expand(t, resources, cluster) {
			i := slices.IndexFunc(cluster, func(other *manifest.Object) bool { return other.Ref == o.Ref })
			before, after := kinds.Of(cluster[max(i, 0)].Value), kinds.Of(o.Value)
			if before == nil || !equality.Semantic.DeepEqual(before.Template, after.Template) {
				t.Errorf("%s changes:\n%s", o, gocmp.Diff(cmp.Or(before, &kinds.Workload{}).Template, after.Template))
			}
		}
	}
}
