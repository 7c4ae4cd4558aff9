package controlplane

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
)

// sleepingScheduler is how long a pod may wait before a fresh scheduler is asked.
// One that has missed a wake-up would try again only after five minutes.
const sleepingScheduler = 20 * time.Second

// Settle waits until nothing moves any more, and returns that state. Time
// proves nothing on a busy machine, so it asks for evidence: whatever does not
// run has a lasting reason, every controller has looked again and then answered
// a canary, and a fresh scheduler has refused each pod that has no node.
func (c *Cluster) Settle(t testing.TB) *State {
	t.Helper()
	deadline := time.Now().Add(2 * Patience)
	state := c.awaitLastingReasons(t)
	for time.Now().Before(deadline) {
		before := state.fingerprint()
		c.resyncControllers(t, state)
		if state = c.awaitLastingReasons(t); state.fingerprint() != before {
			continue
		}
		if before != c.stuckAt && slices.ContainsFunc(state.Pods, awaitsScheduler) {
			if state = c.retryUnscheduled(t, state); state.fingerprint() != before {
				continue
			}
			c.stuckAt = before
		}
		state.Refused = c.proxy.refusals()
		return state
	}
	t.Fatalf("the cluster still moves after %v", 2*Patience)
	return nil
}

func (c *Cluster) awaitLastingReasons(t testing.TB) *State {
	t.Helper()
	deadline, nextNudge := time.Now().Add(Patience), time.Now().Add(2*time.Second)
	nextScheduler := time.Now().Add(sleepingScheduler)
	for {
		state := c.Cached()
		awaited := state.awaited()
		if awaited == "" {
			state = c.Read(t)
			if awaited = state.awaited(); awaited == "" {
				return state
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf(
				"waited %v for %s\nkube-controller-manager:\n%s\nkube-scheduler:\n%s",
				Patience,
				awaited,
				c.controllers.tail(),
				c.scheduler.tail(),
			)
		}
		if time.Now().After(nextNudge) {
			c.NudgePods(t, state)
			c.nudgeUnwantedAttachments(t, state)
			nextNudge = time.Now().Add(2 * time.Second)
		}
		if i := slices.IndexFunc(state.Pods, state.lacksVerdict); i >= 0 && time.Now().After(nextScheduler) {
			t.Logf(
				"asking a fresh scheduler about %s, nominated for %q",
				state.Pods[i].Name,
				state.Pods[i].Status.NominatedNodeName,
			)
			c.WithoutScheduler(t, func() {})
			nextScheduler = time.Now().Add(sleepingScheduler)
		}
		time.Sleep(15 * time.Millisecond)
	}
}

// retryUnscheduled has a fresh scheduler give its verdict anew, because a running one may keep a deleted pod in
// its cache or miss a wake-up. A pod whose volume is never made holds its room until the scheduler's wait runs out,
// after ten minutes. In place of that, its claim names no node meanwhile.
func (c *Cluster) retryUnscheduled(t testing.TB, s *State) *State {
	t.Helper()
	stuck := slices.DeleteFunc(slices.Clone(s.Claims), func(claim *corev1.PersistentVolumeClaim) bool {
		return !s.lacksProvisioner(claim)
	})
	c.WithoutScheduler(t, func() {
		for _, claim := range stuck {
			c.selectNode(t, claim, "no-such-node")
		}
		for _, pod := range s.Pods {
			if awaitsScheduler(pod) {
				patch := []byte(`{"status":{"conditions":[{"type":"PodScheduled","$patch":"delete"}]}}`)
				_, err := c.Client.CoreV1().
					Pods(pod.Namespace).
					Patch(t.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
				mustUnlessGone(t, err)
			}
		}
	})
	if s = c.awaitLastingReasons(t); len(stuck) == 0 {
		return s
	}
	for _, claim := range stuck {
		c.selectNode(t, claim, claim.Annotations[volume.AnnSelectedNode])
	}
	return c.Read(t)
}

func (c *Cluster) selectNode(t testing.TB, claim *corev1.PersistentVolumeClaim, node string) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, volume.AnnSelectedNode, node)
	_, err := c.Client.CoreV1().
		PersistentVolumeClaims(claim.Namespace).
		Patch(t.Context(), claim.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	mustUnlessGone(t, err)
}

func awaitsScheduler(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && !HasFinished(pod) && pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0 && len(pod.Spec.ResourceClaims) == len(pod.Status.ResourceClaimStatuses)
}

// awaited names something that is still to happen, or is empty.
func (s *State) awaited() string {
	for _, pod := range s.Pods {
		if what := s.awaitedOfPod(pod); what != "" {
			return what + " of pod " + pod.Name
		}
	}
	if what := s.awaitedOfDevices(); what != "" {
		return what
	}
	for _, v := range s.Volumes {
		if v.Status.Phase == corev1.VolumePending {
			return "the binder to see volume " + v.Name
		}
	}
	for _, claim := range s.Claims {
		if claim.Status.Phase == corev1.ClaimPending && s.canBind(claim) {
			return "the binding of claim " + claim.Name
		}
		owner := metav1.GetControllerOf(claim)
		if owner != nil && owner.Kind == "Pod" &&
			!slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.UID == owner.UID }) {
			return "the removal of claim " + claim.Name
		}
	}
	for _, a := range s.Attachments {
		if !s.isWanted(a) && slices.ContainsFunc(s.Volumes, func(v *corev1.PersistentVolume) bool { return attaches(a, v) }) {
			return "a detach from " + a.Spec.NodeName
		}
	}
	for _, set := range s.ReplicaSets {
		active, ready := s.countPods(set)
		if set.Status.ObservedGeneration != set.Generation || set.Status.Replicas != active ||
			set.Status.AvailableReplicas != ready {
			return "the status of ReplicaSet " + set.Name
		}
	}
	for _, set := range s.StatefulSets {
		if active, ready := s.countPods(set); set.Status.Replicas != active || set.Status.ReadyReplicas != ready {
			return "the status of StatefulSet " + set.Name
		}
	}
	return ""
}

func (s *State) awaitedOfPod(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "the end"
	case HasFinished(pod):
		return ""
	case slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Ephemeral != nil && Named(s.Claims, pod.Namespace, pod.Name+"-"+v.Name) == nil
	}):
		return "the ephemeral claim"
	case s.lacksVerdict(pod):
		return "the scheduling"
	case s.awaitsKubelet(pod) && !s.cannotMount(pod):
		return "the start"
	}
	return ""
}

// lacksVerdict holds for a pod that the scheduler has neither placed nor refused for good.
func (s *State) lacksVerdict(pod *corev1.Pod) bool {
	verdict := Condition(pod, corev1.PodScheduled)
	refused := verdict != nil && verdict.Reason == corev1.PodReasonUnschedulable && pod.Status.NominatedNodeName == ""
	return awaitsScheduler(pod) && !refused && !s.AwaitsAbsentProvisioner(pod)
}

// AwaitsAbsentProvisioner reports whether the scheduler chose a node for a claim that no driver will provision there.
func (s *State) AwaitsAbsentProvisioner(pod *corev1.Pod) bool {
	return slices.ContainsFunc(ClaimNames(pod), func(name string) bool {
		claim := Named(s.Claims, pod.Namespace, name)
		return claim != nil && s.lacksProvisioner(claim)
	})
}

func (s *State) lacksProvisioner(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimPending && claim.Annotations[volume.AnnSelectedNode] != "" &&
		!s.canBind(claim)
}

func (s *State) cannotMount(pod *corev1.Pod) bool {
	node := Named(s.Nodes, "", pod.Spec.NodeName)
	return slices.ContainsFunc(ClaimNames(pod), func(name string) bool {
		v := s.VolumeOf(pod.Namespace, name)
		return v == nil || !s.canServe(node, v) || s.Holder(v) != "" && s.Holder(v) != node.Name
	})
}

func (s *State) canBind(claim *corev1.PersistentVolumeClaim) bool {
	if s.isPromised(claim) || len(s.Topologies(claim)) > 0 {
		return true
	}
	class := Named(s.Classes, "", volume.GetPersistentVolumeClaimClass(claim))
	delayed := class != nil && *class.VolumeBindingMode != "Immediate" && claim.Spec.VolumeName == ""
	candidates := slices.DeleteFunc(slices.Clone(s.Volumes), func(v *corev1.PersistentVolume) bool {
		return !volume.CheckAccessModes(claim, v) || claim.Spec.VolumeName != "" && claim.Spec.VolumeName != v.Name
	})
	match, err := volume.FindMatchingVolume(claim, candidates, nil, nil, delayed, true)
	return err == nil && match != nil
}

func (s *State) countPods(owner metav1.Object) (active, ready int32) {
	for _, pod := range s.Pods {
		if metav1.IsControlledBy(pod, owner) && pod.DeletionTimestamp == nil && !HasFinished(pod) {
			active++
			if IsReady(pod) {
				ready++
			}
		}
	}
	return active, ready
}
