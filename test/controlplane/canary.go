package controlplane

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// canaryNamespace holds objects only while Settle runs.
	canaryNamespace = metav1.NamespacePublic
	nudgeKey        = "test.berth.dev/nudge"
	// quotaProbe is a limit that no test comes near. Changing it makes the quota controller count again.
	quotaProbe = "count/podtemplates"
)

// resyncControllers returns once every controller has looked at each of its objects again.
func (c *Cluster) resyncControllers(t testing.TB, s *State) {
	t.Helper()
	c.RecountQuotas(t, s)
	c.proxy.forgetRefusals()
	c.NudgeWorkloads(t, s)

	name := fmt.Sprint("canary-", c.nudges)
	meta := metav1.ObjectMeta{Namespace: canaryNamespace, Name: name}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{nudgeKey: name}}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
		NodeSelector: selector.MatchLabels, Containers: []corev1.Container{{Name: "canary", Image: "canary"}},
	}}
	none := new(int32(0))
	var canaries []*unstructured.Unstructured
	send := func(needed int, canary runtime.Object) {
		if needed > 0 {
			canaries = append(canaries, toUnstructured(t, canary))
			must(t, c.create(t.Context(), canaries[len(canaries)-1]))
		}
	}
	// None of them owns anything, so that deleting them leaves nothing behind.
	send(
		len(s.Deployments),
		&appsv1.Deployment{
			ObjectMeta: meta,
			Spec:       appsv1.DeploymentSpec{Paused: true, Selector: selector, Template: template},
		},
	)
	send(
		len(s.ReplicaSets),
		&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Replicas: none,
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"set": name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"set": name}},
				Spec:       template.Spec,
			},
		}},
	)
	send(
		len(s.StatefulSets),
		&appsv1.StatefulSet{
			ObjectMeta: meta,
			Spec:       appsv1.StatefulSetSpec{Replicas: none, Selector: selector, Template: template},
		},
	)
	send(
		len(s.DaemonSets),
		&appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
	)
	send(
		len(s.Budgets),
		&policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector}},
	)
	for _, canary := range canaries {
		c.awaitCanary(t, canary)
	}
	// A Job's controller batches its work and backs off, so only the outcome tells.
	for _, job := range s.Jobs {
		Eventually(t, "the pods of Job "+job.Name, func() bool {
			now := c.Cached()
			active, _ := now.countPods(job)
			return active >= wantedBy(Named(now.Jobs, job.Namespace, job.Name)) || c.proxy.refusals()[job.UID] != ""
		})
	}
}

func (c *Cluster) awaitCanary(t testing.TB, canary *unstructured.Unstructured) {
	t.Helper()
	resource, err := c.resourceOf(canary)
	must(t, err)
	c.controllers.await(t, func() bool {
		now, err := resource.Get(t.Context(), canary.GetName(), metav1.GetOptions{})
		must(t, err)
		observed, _, _ := unstructured.NestedInt64(now.Object, "status", "observedGeneration")
		return observed > 0
	})
	must(t, resource.Delete(t.Context(), canary.GetName(), metav1.DeleteOptions{}))
}

func wantedBy(job *batchv1.Job) int32 {
	if job == nil || *job.Spec.Suspend {
		return 0
	}
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type != batchv1.JobSuspended {
			return 0
		}
	}
	if job.Spec.Completions == nil {
		return *job.Spec.Parallelism
	}
	return min(*job.Spec.Parallelism, *job.Spec.Completions-job.Status.Succeeded)
}

// RecountQuotas returns once each quota's usage has been counted again.
func (c *Cluster) RecountQuotas(t testing.TB, s *State) {
	t.Helper()
	// Admission charges a pod before it exists. A count in between would drop the charge.
	c.proxy.creating.Lock()
	defer c.proxy.creating.Unlock()
	for _, quota := range s.Quotas {
		c.nudges++
		patch := fmt.Appendf(nil, `{"spec":{"hard":{%q:"%d"}}}`, quotaProbe, c.nudges)
		_, err := c.Client.CoreV1().
			ResourceQuotas(quota.Namespace).
			Patch(t.Context(), quota.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		must(t, err)
		Eventually(t, "the usage of quota "+quota.Name, func() bool {
			now := Named(c.Cached().Quotas, quota.Namespace, quota.Name)
			return now != nil && now.Status.Hard.Name(quotaProbe, "").Value() == int64(c.nudges)
		})
	}
}

// NudgeWorkloads makes the controllers look at the workloads and budgets again, whatever their back-off.
func (c *Cluster) NudgeWorkloads(t testing.TB, s *State) {
	t.Helper()
	apps := appsv1.SchemeGroupVersion
	nudge(t, c, apps.WithResource("deployments"), s.Deployments)
	nudge(t, c, apps.WithResource("replicasets"), s.ReplicaSets)
	nudge(t, c, apps.WithResource("statefulsets"), s.StatefulSets)
	nudge(t, c, apps.WithResource("daemonsets"), s.DaemonSets)
	nudge(t, c, batchv1.SchemeGroupVersion.WithResource("jobs"), s.Jobs)
	nudge(t, c, policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), s.Budgets)
}

// NudgePods shows the attach-detach controller the pods that wait for their volumes again.
// It drops a pod that it sees before the pod's claim or node, and looks again only after minutes.
func (c *Cluster) NudgePods(t testing.TB, s *State) {
	t.Helper()
	var waiting []*corev1.Pod
	for _, pod := range s.Pods {
		if s.awaitsKubelet(pod) && !s.volumesArrived(pod) {
			waiting = append(waiting, pod)
		}
	}
	nudge(t, c, corev1.SchemeGroupVersion.WithResource("pods"), waiting)
}

// nudgeUnwantedAttachments stands for the kubelets' heartbeats. After an attach has failed, the attach-detach
// controller takes the volume for mounted until it next sees the node.
func (c *Cluster) nudgeUnwantedAttachments(t testing.TB, s *State) {
	t.Helper()
	for _, attachment := range s.Attachments {
		if node := Named(s.Nodes, "", attachment.Spec.NodeName); node != nil && !s.isWanted(attachment) {
			nudge(t, c, corev1.SchemeGroupVersion.WithResource("nodes"), []*corev1.Node{node})
		}
	}
}

// NudgeClaims makes the binder look at the claims again.
func (c *Cluster) NudgeClaims(t testing.TB, claims ...*corev1.PersistentVolumeClaim) {
	t.Helper()
	nudge(t, c, corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), claims)
}

// nudge changes a label: a Deployment would copy an annotation to its ReplicaSets.
func nudge[T metav1.Object](t testing.TB, c *Cluster, resource schema.GroupVersionResource, objects []T) {
	t.Helper()
	c.nudges++
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"%d"}}}`, nudgeKey, c.nudges)
	for _, object := range objects {
		_, err := c.dynamic.Resource(resource).
			Namespace(object.GetNamespace()).
			Patch(t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		mustUnlessGone(t, err)
	}
}

func mustUnlessGone(t testing.TB, err error) {
	t.Helper()
	if !apierrors.IsNotFound(err) {
		must(t, err)
	}
}
