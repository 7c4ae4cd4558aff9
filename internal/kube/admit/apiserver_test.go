package admit_test

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/test/controlplane"
)

// server sends dry runs to a real API server.
type server struct {
	*controlplane.ControlPlane
	client dynamic.Interface
	// rounds is how many mutants each part tries.
	rounds int
	seed   uint64
}

var dryRun = []string{metav1.DryRunAll}

func number(t *testing.T, variable, usual string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), usual))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

// TestAPIServerAgrees holds berth's refusals to those of dry runs on a real API server.
func TestAPIServerAgrees(t *testing.T) {
	cp := controlplane.Start(
		t,
		"--enable-admission-plugins=ExtendedResourceToleration,PodNodeSelector,PodTolerationRestriction",
	)
	if cp.Minor != 34 {
		t.Skip("the manifests' rules are those of Kubernetes 1.34")
	}
	config := rest.CopyConfig(cp.Config)
	config.WarningHandler = rest.NoWarnings{}
	s := &server{
		ControlPlane: cp, client: dynamic.NewForConfigOrDie(config),
		rounds: number(t, "BERTH_ADMISSION_ROUNDS", "300"), seed: uint64(number(t, "BERTH_ADMISSION_SEED", "1")),
	}
	cp.Create(t, controlplane.Decode(t, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: policies}}"))...)
	t.Run("creations", s.testCreations)
	t.Run("slips", s.testSlips)
	t.Run("updates", s.testUpdates)
	t.Run("pods", s.testPods)
}

func (s *server) resourceOf(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if kind := object.GetKind(); strings.HasSuffix(kind, "Class") || kind == "PersistentVolume" || kind == "Namespace" {
		return s.client.Resource(resource)
	}
	return s.client.Resource(resource).Namespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
}

func jsonOf(t *testing.T, object *unstructured.Unstructured) []byte {
	text, err := object.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func readObject(t *testing.T, object *unstructured.Unstructured, role manifest.Role) (*manifest.Object, error) {
	set, err := manifest.Read("in.json", bytes.NewReader(jsonOf(t, object)), manifest.Options{Role: role})
	if err != nil {
		return nil, err
	}
	// berth warns of a field that the type lacks, and of a value that only some clusters take.
	if len(set.Warnings) > 0 {
		return nil, errWarned
	}
	return set.Objects[0], nil
}

var errWarned = errors.New("a warning")

// agreement counts the answers, so that a generator which gives only one of them is noticed.
type agreement struct{ accepted, refused int }

func (a *agreement) compare(t *testing.T, what string, own, actual error) {
	t.Helper()
	switch {
	case (own == nil) != (actual == nil):
		t.Errorf("%s\n   berth: %.300v\n  server: %.300v", what, own, actual)
	case own == nil:
		a.accepted++
	default:
		a.refused++
	}
}

func (a *agreement) finish(t *testing.T) {
	t.Logf("both accept %d, and both refuse %d", a.accepted, a.refused)
	if min(a.accepted, a.refused) < (a.accepted+a.refused)/20+1 {
		t.Error("the mutants are too one-sided to show anything")
	}
}

func (s *server) testCreations(t *testing.T) {
	m := newMutator(t, s.seed)
	var count agreement
	for round := range s.rounds {
		object := pick(m, m.valid).DeepCopy()
		what := object.GetKind() + " " + object.GetName()
		if round < len(m.valid) {
			object = m.valid[round]
		} else {
			for range 1 + m.IntN(2) {
				what += "; " + m.mutate(object)
			}
		}
		_, own := readObject(t, object, manifest.Manifests)
		_, actual := s.resourceOf(object).Create(t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
		if round < len(m.valid) && (own != nil || actual != nil) {
			t.Fatalf("%s is not valid: berth says %v, and the server %v", object.GetName(), own, actual)
		}
		// berth also looks ahead to a workload's pods. What the cluster lacks is for admission to find.
		passedOver := errors.Is(own, errWarned) ||
			own != nil && (strings.Contains(own.Error(), "refuses the pod") || strings.Contains(own.Error(), "is not a field"))
		if !passedOver && !apierrors.IsNotFound(actual) && !apierrors.IsForbidden(actual) &&
			!apierrors.IsAlreadyExists(actual) {
			count.compare(t, what, own, actual)
		}
	}
	count.finish(t)
}

// testUpdates applies mutants as kubectl does. berth is given the old object as a manifest, and as the cluster has it.
func (s *server) testUpdates(t *testing.T) {
	m := newMutator(t, s.seed)
	var count agreement
	stored := map[*unstructured.Unstructured]*unstructured.Unstructured{}
	for _, object := range m.valid {
		var err error
		if stored[object], err = s.resourceOf(object).Create(t.Context(), object, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	view := viewOf(t, "", "")
	for range s.rounds {
		old := pick(m, m.valid)
		object := old.DeepCopy()
		what := object.GetKind() + " " + object.GetName() + "; " + m.mutate(object)
		next, err := readObject(t, object, manifest.Manifests)
		if err != nil || object.GetName() != old.GetName() || object.GetNamespace() != old.GetNamespace() {
			continue
		}
		typed, _ := scheme.Scheme.New(old.GroupVersionKind())
		schema, _ := strategicpatch.NewPatchMetaFromStruct(typed)
		patch, err := strategicpatch.CreateThreeWayMergePatch(
			jsonOf(t, old),
			jsonOf(t, object),
			jsonOf(t, stored[old]),
			schema,
			true,
		)
		if err != nil {
			continue
		}
		_, actual := s.resourceOf(old).
			Patch(t.Context(), old.GetName(), types.StrategicMergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
		if actual != nil && strings.Contains(actual.Error(), ".valueFrom") {
			continue // The merge has made one of two variables with the same name.
		}
		refusal := func(old *unstructured.Unstructured, role manifest.Role) error {
			before, err := readObject(t, old, role)
			if err != nil {
				t.Fatal(err)
			}
			if refusal := admit.UpdateRefusal(view, before, next); refusal != nil {
				return errors.New(refusal.Reason)
			}
			return nil
		}
		// A manifest's claim is taken to be bound, and none is here.
		if live := refusal(stored[old], manifest.Cluster); old.GetKind() == "PersistentVolumeClaim" {
			count.compare(t, what, cmp.Or(live, refusal(old, manifest.Manifests)), actual)
		} else if count.compare(t, what, refusal(old, manifest.Manifests), actual); live != nil && actual == nil {
			// The cluster's copy is trimmed, and does not tell what was stated before, so it can only show some refusals.
			t.Errorf("%s\nagainst the cluster berth says: %v", what, live)
		}
	}
	count.finish(t)
}
