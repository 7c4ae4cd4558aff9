package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// Brute force takes every step in every order, tries every node, plays all the
// cluster's workloads together and proves nothing by counting.
func TestTheSearchEqualsBruteForce(t *testing.T) {
	t.Parallel()
	all, compared, troubled := seeds(t, 300), 0, 0
	for _, seed := range all {
		s := randomSituation(t, seed)
		s.request.VerdictsOnly = true
		reduced := check(t, load(s.cluster), s.request)
		s.request.Unreduced, s.request.MaxStates = true, 20_000
		brute := check(t, load(s.cluster), s.request)
		if !exhaustive(brute) || !exhaustive(reduced) {
			continue
		}
		compared++
		if slices.ContainsFunc(brute.Results, func(r report.Result) bool { return len(r.Findings) > 0 }) {
			troubled++
		}
		if diff := cmp.Diff(graded(brute), graded(reduced)); diff != "" {
			t.Errorf("seed %d (-brute force +search):\n%s\n%s", seed, diff, s.text())
		}
	}
	t.Logf("%d of %d situations were small enough to compare; %d of those have a finding", compared, len(all), troubled)
	if len(all) >= 100 && (compared < len(all)/2 || troubled < compared/5 || troubled > compared*4/5) {
		t.Error("the situations no longer test both verdicts")
	}
}

// graded adds to the verdicts whether each finding is likely, and its severity.
func graded(r *report.Report) map[string]string {
	found := verdicts(r)
	for _, result := range r.Results {
		for _, f := range result.Findings {
			found[result.Workload+" "+string(result.Scenario)+" "+string(f.Effect)] = fmt.Sprint(
				f.Severity,
				", likely: ",
				f.Likely,
			)
		}
	}
	return found
}

// A large, full cluster is answered by counting and by playing all its pods at once. Here tiny ones are.
func TestACrowdIsAnsweredAsByBruteForce(t *testing.T) {
	t.Parallel()
	all, compared, crowded := seeds(t, 300), 0, 0
	for _, seed := range all {
		s := crowdedSituation(t, rand.New(rand.NewPCG(seed, 3)))
		s.request.VerdictsOnly, s.request.Crowded = true, true
		asCrowd := check(t, load(s.cluster), s.request)
		s.request.Crowded, s.request.Unreduced, s.request.MaxStates = false, true, 5_000
		for i, brute := range check(t, load(s.cluster), s.request).Results {
			result := asCrowd.Results[i]
			if !brute.Exhaustive || !result.Exhaustive {
				continue
			}
			if compared++; slices.ContainsFunc(
				result.Findings,
				func(f report.Finding) bool { return f.Effect == report.Pending },
			) {
				crowded++
			}
			if effects(brute) != effects(result) {
				t.Errorf(
					"seed %d: %s has %q by brute force, and %q as a crowd\n%s",
					seed,
					brute.Workload,
					effects(brute),
					effects(result),
					s.text(),
				)
			}
		}
	}
	t.Logf("%d results compared, %d of them crowded out", compared, crowded)
	if len(all) >= 100 && (compared < len(all) || crowded < compared/50) {
		t.Error("the situations no longer test both verdicts")
	}
}

func TestOrderChangesNoVerdict(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds(t, 200) {
		s, random := randomSituation(t, seed), rand.New(rand.NewPCG(seed, 2))
		before := check(t, load(s.cluster), s.request)
		s.cluster, s.request.Apply = shuffled(random, s.cluster), shuffled(random, s.request.Apply)
		if diff := cmp.Diff(before, check(t, load(s.cluster), s.request)); diff != "" {
			t.Fatalf("seed %d: the order of documents changes the report:\n%s\n%s", seed, diff, s.text())
		}
		for i, object := range s.request.Apply {
			s.request.Apply[i] = withVolumesReversed(object)
		}
		// A model that learns of the nodes one by one numbers them in that order.
		grown := load(nil)
		for _, object := range s.cluster {
			grown.Put(object)
		}
		after := check(t, grown, s.request)
		if diff := cmp.Diff(verdicts(before), verdicts(after)); diff != "" && exhaustive(before) && exhaustive(after) {
			t.Fatalf("seed %d: the order of nodes or volumes changes a verdict:\n%s\n%s", seed, diff, s.text())
		}
	}
}

func shuffled(random *rand.Rand, objects []*manifest.Object) []*manifest.Object {
	objects = slices.Clone(objects)
	random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	return objects
}

func withVolumesReversed(object *manifest.Object) *manifest.Object {
	reversed := *object
	reversed.Value = object.Value.DeepCopyObject()
	switch value := reversed.Value.(type) {
	case *appsv1.Deployment:
		slices.Reverse(value.Spec.Template.Spec.Volumes)
	case *appsv1.StatefulSet:
		slices.Reverse(value.Spec.Template.Spec.Volumes)
		slices.Reverse(value.Spec.VolumeClaimTemplates)
	}
	return &reversed
}

func TestAModelThatWasEditedEqualsOneThatWasLoaded(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds(t, 100) {
		s, other := randomSituation(t, seed), randomSituation(t, seed+1)
		model := load(other.cluster)
		check(t, model, other.request)
		for _, object := range other.cluster {
			model.Delete(object.Ref)
		}
		for _, object := range s.cluster {
			model.Put(object)
		}
		// Without its pods and volumes the model learns counts, which their return must bring up to date.
		passing := slices.DeleteFunc(slices.Clone(s.cluster), func(o *manifest.Object) bool {
			return o.Kind != "Pod" && !strings.HasPrefix(o.Kind, "PersistentVolume")
		})
		for _, object := range passing {
			model.Delete(object.Ref)
		}
		check(t, model, s.request)
		for _, object := range passing {
			model.Put(object)
		}
		want, got := check(t, load(s.cluster), s.request), check(t, model, s.request)
		if diff := cmp.Diff(verdicts(want), verdicts(got)); diff != "" && exhaustive(want) && exhaustive(got) {
			t.Fatalf("seed %d (-loaded +edited):\n%s\n%s", seed, diff, s.text())
		}
	}
}
