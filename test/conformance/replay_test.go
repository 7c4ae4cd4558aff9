package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/testing/fixture"
	"github.com/berth/berth/report"
	"github.com/berth/berth/test/controlplane"
)

// errTie ends a replay in which Kubernetes broke a tie the other way, where no gate can reach.
var errTie = errors.New("a tie that cannot be forced")

// replay makes the real control plane take a history's steps.
type replay struct {
	*play
	gates    *gates
	scenario report.Scenario
	patience time.Duration
	// pods gives the real pod for each name in the steps.
	pods  map[string]*corev1.Pod
	named map[types.UID]bool
	// early holds the provision steps that wait for their pod's bind.
	early []report.Step
	// attachedTo gives the node of each claim's latest attach step.
	attachedTo map[string]string
	// revisionOf tells a real pod's revision, as the steps count them.
	revisionOf func(*corev1.Pod) int
	// applies is true where the update has been applied before the first step.
	applies bool
	// guessed is true once a step could have meant the pod of either of two ReplicaSets,
	// which steps count as one revision.
	guessed bool
}

func newReplay(scenario report.Scenario) *replay {
	return &replay{
		gates: newGates(), scenario: scenario, revisionOf: revisionOf,
		pods: map[string]*corev1.Pod{}, named: map[types.UID]bool{}, attachedTo: map[string]string{},
	}
}

// runReplay returns the effects on the case's workload once the steps are
// taken, all gates are open and nothing moves. An error names the step that could not be taken.
func runReplay(
	t *testing.T,
	cp *controlplane.ControlPlane,
	c fixture.Case,
	steps []report.Step,
	patience func(step int) time.Duration,
) (observation, error) {
	r := newReplay(c.Scenario)
	r.prepareAttaches(c, steps)
	r.play = begin(t, cp, c, r.gates, r.gates)
	defer r.Stop()
	r.closeGates(c, steps)
	app := make([]runtime.Object, len(c.App))
	for i, object := range c.App {
		app[i] = object.DeepCopyObject()
		in(addSchedulingGate)(app[i])
	}
	r.Create(t, app...)
	return r.run(c, steps, patience)
}

func (r *replay) run(c fixture.Case, steps []report.Step, patience func(step int) time.Duration) (observation, error) {
	if c.Scenario != report.Deploy {
		r.settled = r.before
	}
	for i := 0; i < len(steps); {
		batch := steps[i : i+batchLength(steps[i:])]
		r.patience = patience(i + 1)
		r.gates.with(func() { r.gates.samePass = samePass(steps[i:]) })
		if err := r.take(batch); err != nil {
			if r.guessed {
				err = fmt.Errorf("%w: %w", errTie, err)
			}
			return observation{}, fmt.Errorf("step %d, %s: %w\n%s", i+1, format(steps[i]), err, describe(r.Read(r.t)))
		}
		i += len(batch)
	}
	r.openGates()
	state := r.finish()
	return observation{c.Workload, c.Scenario, r.effectsIn(c.Scenario, c.Workload, state), describe(state)}, nil
}

// samePass lists the creations that a DaemonSet may make with the first step's. Refused, it may not try them again.
func samePass(steps []report.Step) []report.Step {
	end := 0
	for end < len(steps) && steps[end].Action == report.Create && steps[end].Workload == steps[0].Workload &&
		strings.HasPrefix(steps[0].Workload, "DaemonSet/") {
		end++
	}
	return steps[min(1, end):end]
}

// batchLength counts the steps that Kubernetes may have decided at once.
func batchLength(steps []report.Step) int {
	first := steps[0]
	for i, step := range steps[1:] {
		onePass := first.Action == report.Delete && step.Workload == first.Workload &&
			(strings.HasPrefix(step.Workload, "Deployment/") || strings.HasPrefix(step.Workload, "StatefulSet/"))
		onePreemption := first.Action == report.Preempt && step.For == first.For && step.Node == first.Node
		if step.Action != first.Action || !onePass && !onePreemption {
			return i + 1
		}
	}
	return len(steps)
}

func (r *replay) prepareAttaches(c fixture.Case, steps []report.Step) {
	r.gates.holdsAttaches = slices.ContainsFunc(steps, func(step report.Step) bool { return step.Action == report.Attach })
	for _, object := range c.Cluster {
		if pod, ok := object.(*corev1.Pod); ok && len(controlplane.ClaimNames(pod)) > 0 {
			r.gates.attaches[pod.Spec.NodeName] = true
		}
	}
}

func (r *replay) closeGates(c fixture.Case, steps []report.Step) {
	quota, delayed := false, map[string]bool{}
	for _, object := range slices.Concat(c.Cluster, c.App) {
		switch o := object.(type) {
		case *corev1.ResourceQuota:
			quota = true
		case *storagev1.StorageClass:
			delayed[o.Name] = o.VolumeBindingMode != nil && *o.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
		}
	}
	r.gates.with(func() {
		r.gates.open, r.gates.delayed = false, delayed
		r.gates.holdsCreation = func(pod *corev1.Pod) bool {
			// A DaemonSet picks the nodes that surge by map order, in a rollback too.
			rollsBack := func(s report.Step) bool {
				return s.Action == report.Update && s.Workload == workloadOf(pod) && s.Revision < 0
			}
			updates := r.revisionOf(pod) > 0 || slices.ContainsFunc(steps, rollsBack)
			return quota || updates && strings.HasPrefix(workloadOf(pod), "DaemonSet/")
		}
		for _, step := range steps {
			if step.Action == report.Provision {
				r.gates.provisions[step.Claim] = nil
			}
		}
	})
}

func (r *replay) openGates() {
	r.gates.with(func() { r.gates.open, r.gates.holdsAttaches = true, false })
	r.Wake()
	// A creation that passed the gates a moment ago may not have arrived yet.
	for ungated := true; ungated; {
		ungated = false
		for _, pod := range r.Settle(r.t).Pods {
			if slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: schedulingGate}) {
				r.showToScheduler(pod)
				ungated = true
			}
		}
	}
}

// showToScheduler also changes a label, which brings a refused pod back to the queue.
func (r *replay) showToScheduler(pod *corev1.Pod) {
	r.patchPod(
		pod,
		fmt.Sprintf(
			`{"metadata":{"labels":{%q:"%d"}},"spec":{"schedulingGates":[{"name":%[1]q,"$patch":"delete"}]}}`,
			schedulingGate,
			time.Now().UnixNano(),
		),
	)
}

// await waits until done holds, and calls urge at growing intervals meanwhile.
func (r *replay) await(done func(*controlplane.State) bool, urge func(*controlplane.State)) bool {
	r.Wake()
	start, interval := time.Now(), 40*time.Millisecond
	for next := start; time.Since(start) < r.patience; time.Sleep(5 * time.Millisecond) {
		state := r.Cached()
		if done(state) {
			return true
		}
		if urge != nil && time.Now().After(next) {
			urge(state)
			next, interval = time.Now().Add(interval), min(interval*5/4, 500*time.Millisecond)
		}
	}
	return false
}

// current returns the pod as the state has it, or nil once it is gone.
func current(s *controlplane.State, pod *corev1.Pod) *corev1.Pod {
	if now := controlplane.Named(s.Pods, pod.Namespace, pod.Name); now != nil && now.UID == pod.UID {
		return now
	}
	return nil
}

// resolve finds the real pod of a step. The pods of one revision are alike
// until a step names them, so a new name takes any that has none yet.
func (r *replay) resolve(step report.Step) (*corev1.Pod, error) {
	key := podKey(step.Workload, step.Pod)
	if pod := r.pods[key]; pod != nil {
		return pod, nil
	}
	matches := func(pod *corev1.Pod) bool {
		switch kind := parseRef(step.Workload).Kind; {
		case step.Workload == "":
			return pod.Name == step.Pod
		case workloadOf(pod) != step.Workload:
			return false
		case kind == "StatefulSet" || kind == "Pod":
			return pod.Name == step.Pod && (step.Action != report.Create || r.revisionOf(pod) == step.Revision)
		case kind == "DaemonSet" && step.Node != daemonNode(pod):
			return false
		}
		return r.revisionOf(pod) == step.Revision
	}
	find := func(s *controlplane.State) bool {
		for _, pod := range s.Pods {
			if matches(pod) && !r.named[pod.UID] {
				r.guessed = r.guessed || slices.ContainsFunc(s.Pods, func(other *corev1.Pod) bool {
					return matches(other) && !r.named[other.UID] && other.GenerateName != pod.GenerateName
				})
				r.pods[key], r.named[pod.UID] = pod, true
				return true
			}
		}
		return false
	}
	defer r.gates.with(func() { r.gates.creation, r.gates.created, r.gates.shrinking = nil, nil, "" })
	urged := 0
	if !r.await(find, func(s *controlplane.State) {
		var attempt <-chan struct{}
		r.gates.with(func() { attempt, r.gates.creation, r.gates.created = r.gates.created, nil, nil })
		if attempt != nil {
			<-attempt
			if slices.ContainsFunc(r.Read(r.t).Pods, func(pod *corev1.Pod) bool { return matches(pod) && !r.named[pod.UID] }) {
				return
			}
		}
		r.gates.with(func() {
			r.gates.creation = matches
			// A Deployment makes room for new pods by scaling down, even before the old ones go.
			if urged++; urged > 3 {
				r.gates.shrinking = step.Workload
			}
		})
		r.NudgeWorkloads(r.t, s)
	}) {
		return nil, errors.New("no controller created such a pod")
	}
	return r.pods[key], nil
}

func podKey(workload, pod string) string { return workload + " " + pod }

func daemonNode(pod *corev1.Pod) string {
	required := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return required.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

func format(step report.Step) string {
	text := strings.Join(
		strings.Fields(
			strings.Join([]string{string(step.Action), step.Pod, step.Claim, step.Volume, step.Node, step.Zone}, " "),
		),
		" ",
	)
	for _, value := range step.Topology {
		text += " " + value
	}
	if step.For != "" {
		text += " for " + step.For
	}
	if step.Revision > 0 {
		text += fmt.Sprintf(" (revision %d)", step.Revision)
	}
	return text
}
