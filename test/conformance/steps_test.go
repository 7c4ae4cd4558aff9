package conformance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/report"
	"github.com/berth/berth/test/controlplane"
)

// take plays one step, or one batch of deletions or preemptions.
func (r *replay) take(batch []report.Step) error {
	step := batch[0]
	switch step.Action {
	case report.Update:
		if !r.applies {
			r.rollOut(step.Workload)
		}
		return nil
	case report.Uncordon:
		r.uncordon(step.Node)
		return nil
	case report.Join:
		r.join(step.Node)
		return nil
	case report.Remove:
		r.remove(step.Node)
		return nil
	case report.Cordon:
		r.cordon(step.Node)
		return nil
	case report.Lose:
		r.lose(step.Node, step.Zone)
		r.forget(r.lost...)
		return nil
	case report.Provision:
		return r.provision(step)
	case report.Create:
		delete(r.pods, podKey(step.Workload, step.Pod))
	}

	pods := make([]*corev1.Pod, len(batch))
	for i, step := range batch {
		var err error
		if pods[i], err = r.resolve(step); err != nil {
			return err
		}
	}
	switch step.Action {
	case report.Create:
		return nil
	case report.Bind:
		return r.bind(pods[0], step.Node)
	case report.Attach:
		return r.attach(step)
	case report.Ready:
		return r.start(pods[0])
	case report.Delete:
		return r.letDelete(step.Workload, pods)
	case report.Evict:
		return r.letEvict(pods[0])
	case report.Preempt:
		return r.preempt(step, pods)
	case report.Gone:
		return r.end(pods[0])
	}
	return errors.New("this action cannot be replayed")
}

func (r *replay) forget(pods ...*corev1.Pod) {
	maps.DeleteFunc(r.pods, func(_ string, named *corev1.Pod) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == named.UID })
	})
	r.gates.with(func() {
		for _, pod := range pods {
			delete(r.gates.deletes, pod.Name)
		}
	})
}

func (r *replay) bind(pod *corev1.Pod, node string) error {
	r.gates.with(func() { r.gates.binds[pod.UID] = node })
	placed := func(s *controlplane.State) bool {
		now := current(s, pod)
		return now != nil && (now.Spec.NodeName == node || s.AwaitsAbsentProvisioner(now))
	}
	if !r.await(placed, r.urgeScheduler(pod)) {
		var feasible []string
		r.gates.with(func() { feasible = r.gates.feasible[pod.UID] })
		return fmt.Errorf("the scheduler did not bind %s there; the nodes that passed its filters: %v", pod.Name, feasible)
	}
	early := r.early
	r.early = nil
	for _, step := range early {
		if err := r.provision(step); err != nil {
			return fmt.Errorf("%s: %w", format(step), err)
		}
	}
	return nil
}

// urgeScheduler asks again after a refusal, which a cache that lagged may have caused.
// Some changes, such as a nomination that is taken back, make the scheduler try
// again only after five minutes. A fresh one does so at once, and has
// forgotten the pods whose volumes are never made, as after a time-out.
func (r *replay) urgeScheduler(pod *corev1.Pod) func(*controlplane.State) {
	var last time.Time
	asked := 0
	return func(s *controlplane.State) {
		if now := current(s, pod); now != nil && now.Spec.NodeName == "" && time.Since(last) > 1500*time.Millisecond {
			if asked++; asked%4 == 0 {
				r.gates.with(func() {
					maps.DeleteFunc(r.gates.binds, func(uid types.UID, _ string) bool { return uid != pod.UID })
				})
				r.WithoutScheduler(r.t, func() {})
			}
			r.showToScheduler(pod)
			last = time.Now()
		}
	}
}

// claim finds the real claim of a step. An ephemeral one is named after its pod.
func (r *replay) claim(s *controlplane.State, step report.Step) *corev1.PersistentVolumeClaim {
	namespace, name, _ := strings.Cut(step.Claim, "/")
	for key, pod := range r.pods {
		_, numbered, _ := strings.Cut(key, " ")
		if volume, ok := strings.CutPrefix(name, numbered+"-"); ok {
			if claim := controlplane.Named(s.Claims, namespace, pod.Name+"-"+volume); claim != nil {
				return claim
			}
		}
	}
	return controlplane.Named(s.Claims, namespace, name)
}

func (r *replay) provision(step report.Step) error {
	r.gates.with(func() { r.gates.provisions[step.Claim] = &step })
	if step.Pod != "" {
		if _, err := r.resolve(
			report.Step{Workload: step.Workload, Pod: step.Pod, Revision: step.Revision, Node: step.Node},
		); err != nil {
			return err
		}
	}
	var volume *corev1.PersistentVolume
	var delayed, early bool
	if !r.await(func(s *controlplane.State) bool {
		claim := r.claim(s, step)
		if claim == nil {
			return false
		}
		volume = s.VolumeOf(claim.Namespace, claim.Name)
		delayed = claim.Spec.StorageClassName != nil && r.gates.delayed[*claim.Spec.StorageClassName]
		early = delayed && !slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" && slices.Contains(controlplane.ClaimNames(pod), claim.Name)
		})
		return volume != nil || early
	}, func(s *controlplane.State) {
		if claim := r.claim(s, step); claim != nil {
			r.NudgeClaims(r.t, claim)
		}
	}) {
		return errors.New("the claim was not bound so")
	}
	if volume == nil {
		r.early = append(r.early, step)
		return nil
	}
	return r.compareVolume(step, volume)
}

func (r *replay) compareVolume(step report.Step, volume *corev1.PersistentVolume) error {
	made := volume.Name == "pvc-"+string(volume.Spec.ClaimRef.UID)
	wanted := controlplane.Named(r.Cached().Volumes, "", step.Volume)
	switch {
	case wanted == nil && made, step.Volume == volume.Name:
		return nil
	case wanted != nil && !made && wanted.Spec.Capacity.Storage().Equal(*volume.Spec.Capacity.Storage()):
		return fmt.Errorf("%w: the scheduler took %s, of the same size", errTie, volume.Name)
	}
	return fmt.Errorf("the claim was bound to %s", volume.Name)
}

func (r *replay) attach(step report.Step) error {
	r.gates.with(func() { r.gates.attaches[step.Node] = true })
	var lost bool
	if !r.await(func(s *controlplane.State) bool {
		claim := r.claim(s, step)
		if claim == nil || s.VolumeOf(claim.Namespace, claim.Name) == nil {
			return false
		}
		volume := s.VolumeOf(claim.Namespace, claim.Name)
		holder := s.Holder(volume)
		lost = holder != "" && holder != step.Node && holder != r.attachedTo[step.Claim]
		return lost || holder == step.Node
	}, func(s *controlplane.State) { r.NudgePods(r.t, s) }) {
		return errors.New("the volume was not attached there")
	}
	if lost {
		return fmt.Errorf("%w: a node that was open for an earlier attach won the volume", errTie)
	}
	r.attachedTo[step.Claim] = step.Node
	return nil
}

func (r *replay) start(pod *corev1.Pod) error {
	r.gates.with(func() { r.gates.starts[pod.UID] = true })
	if !r.await(func(s *controlplane.State) bool {
		now := current(s, pod)
		return now != nil && controlplane.IsReady(now)
	}, func(s *controlplane.State) {
		if now := current(s, pod); now != nil && len(controlplane.ClaimNames(now)) > 0 {
			r.gates.with(func() { r.gates.attaches[now.Spec.NodeName] = true })
			r.Wake()
			r.NudgePods(r.t, s)
		}
	}) {
		return fmt.Errorf("%s did not start", pod.Name)
	}
	return nil
}

func terminate(pods []*corev1.Pod) func(*controlplane.State) bool {
	return func(s *controlplane.State) bool {
		return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			now := current(s, pod)
			return now != nil && now.DeletionTimestamp == nil
		})
	}
}

// makeYoungest wins a pod every tie of a scale-down or a preemption. Age and
// restarts come last in both rankings, so no rank before them is overridden.
func (r *replay) makeYoungest(pod *corev1.Pod) {
	status := fmt.Sprintf(
		`"startTime":%q,"containerStatuses":[{"name":%q,"restartCount":1}]`,
		time.Now().Add(time.Hour).UTC().Format(time.RFC3339),
		pod.Spec.Containers[0].Name,
	)
	if now := current(r.Cached(), pod); now != nil && controlplane.IsReady(now) {
		status += fmt.Sprintf(
			`,"conditions":[{"type":"Ready","status":"True","lastTransitionTime":%q}]`,
			time.Now().Add(-time.Hour).UTC().Format(time.RFC3339),
		)
	}
	r.patchPod(pod, `{"status":{`+status+`}}`, "status")
}

func (r *replay) letDelete(workload string, pods []*corev1.Pod) error {
	if r.scenario == report.Restart {
		for _, pod := range pods {
			r.delete(pod, metav1.DeleteOptions{})
		}
	}
	for _, pod := range pods {
		r.makeYoungest(pod)
	}
	// Each of those changes starts a pass, which must delete none yet: the rest would then be ranked anew.
	if len(pods) > 1 {
		time.Sleep(time.Second)
	}
	r.gates.with(func() {
		for _, pod := range pods {
			r.gates.deletes[pod.Name] = true
		}
		r.gates.shrinking = workload
		clear(r.gates.refused)
	})
	defer r.gates.with(func() {
		r.gates.shrinking = ""
		clear(r.gates.deletes)
	})
	if r.await(terminate(pods), func(s *controlplane.State) { r.NudgeWorkloads(r.t, s) }) {
		return nil
	}
	var asked []string
	r.gates.with(func() { asked = slices.Sorted(maps.Keys(r.gates.refused)) })
	return fmt.Errorf("the controller did not delete %s; it asked to delete %v", pods[0].Name, asked)
}

func (r *replay) letEvict(pod *corev1.Pod) error {
	var refusal error
	if !r.await(terminate([]*corev1.Pod{pod}), func(*controlplane.State) { refusal = r.evict(pod) }) {
		return fmt.Errorf("the eviction of %s was refused: %w", pod.Name, refusal)
	}
	return nil
}

func (r *replay) preempt(step report.Step, victims []*corev1.Pod) error {
	var preemptor *corev1.Pod
	for key, pod := range r.pods {
		if strings.HasSuffix(key, " "+step.For) {
			preemptor = pod
		}
	}
	if preemptor == nil {
		return fmt.Errorf("no earlier step created %s", step.For)
	}
	want := preemption{node: step.Node}
	for _, victim := range victims {
		r.makeYoungest(victim)
		want.victims = append(want.victims, victim.UID)
	}
	r.guardSiblings(step.Node, victims)
	// Only a fresh scheduler is sure to know their new ages.
	r.WithoutScheduler(r.t, func() { r.gates.with(func() { r.gates.preempts[preemptor.UID] = want }) })
	defer r.gates.with(func() { delete(r.gates.preempts, preemptor.UID) })
	if r.await(terminate(victims), r.urgeScheduler(preemptor)) {
		return nil
	}
	var offered string
	r.gates.with(func() {
		offered = fmt.Sprintf(
			"nodes that fit with no victim: %v; victims by node: %v, not %v",
			r.gates.feasible[preemptor.UID],
			r.gates.victims[preemptor.UID],
			want.victims,
		)
	})
	return fmt.Errorf("the scheduler did not preempt so; %s", offered)
}

func (r *replay) end(pod *corev1.Pod) error {
	r.gates.with(func() { r.gates.finishes[pod.UID] = true })
	if !r.await(func(s *controlplane.State) bool { return current(s, pod) == nil }, nil) {
		return fmt.Errorf("%s is not terminating", pod.Name)
	}
	r.forget(pod)
	return nil
}
