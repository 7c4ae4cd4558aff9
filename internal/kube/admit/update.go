package admit

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/schedule"
)

// Refusal is why the API server refuses a whole object.
type Refusal struct {
	// Reason is a sentence.
	Reason string
	Causes []fact.Fact
	// Contested is true where several objects compete for the room, so that it may be another that is refused.
	Contested bool
}

// UpdateRefusal returns why next cannot be applied over old, or nil.
func UpdateRefusal(view *cluster.View, old, next *manifest.Object) *Refusal {
	builtIn := old.Kind == next.Value.GetObjectKind().GroupVersionKind().Kind
	if !builtIn || reflect.TypeOf(old.Value) != reflect.TypeOf(next.Value) || IsReplaced(old, next) {
		return nil
	}
	before, after := old.Value.DeepCopyObject(), next.Value.DeepCopyObject()
	u := &update{view: view, live: old.InCluster(), old: old.Value}
	if u.live {
		trim.Object(after)
		if view.LacksEvidence {
			u.unseen = []string{"securityContext", "gitRepo", "livenessProbe"}
		}
	}
	if kinds.ForValue(after).FixedSelector {
		u.replaced("spec.selector", kinds.Of(before).Selector, kinds.Of(after).Selector)
	}
	u.leftByApply(old, next)
	switch after := after.(type) {
	case *appsv1.StatefulSet:
		u.statefulSet(&before.(*appsv1.StatefulSet).Spec, &after.Spec)
		if i, changed := trim.ChangedClaim(old.Value, next.Value); changed && u.live {
			u.refuse(fmt.Sprintf("spec.volumeClaimTemplates[%d].metadata.annotations", i), immutable)
		}
		if after.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType && u.keepsRollingUpdate(old, next) {
			u.refuse("spec.updateStrategy.type", "cannot be OnDelete while an apply leaves rollingUpdate: set that to null")
		}
	case *batchv1.Job:
		repeated := u.live && next.RepeatsTemplateOf(old)
		if repeated {
			after.Spec.Template = before.(*batchv1.Job).Spec.Template
		}
		u.job(before.(*batchv1.Job), &after.Spec)
		if u.live && !repeated && hiddenPartsDiffer(old, next) {
			u.refuse("spec.template", "differs in its commands, environment or the like, and "+immutable)
		}
	case *corev1.Pod:
		u.pod(&before.(*corev1.Pod).Spec, &after.Spec)
	case *corev1.PersistentVolumeClaim:
		u.claim(before.(*corev1.PersistentVolumeClaim), after)
	case *corev1.PersistentVolume:
		u.volume(&before.(*corev1.PersistentVolume).Spec, &after.Spec)
	case *storagev1.StorageClass:
		before := before.(*storagev1.StorageClass)
		u.merged("provisioner", before.Provisioner, after.Provisioner)
		u.merged("parameters", before.Parameters, after.Parameters)
		u.merged("reclaimPolicy", before.ReclaimPolicy, after.ReclaimPolicy)
		u.merged("volumeBindingMode", before.VolumeBindingMode, after.VolumeBindingMode)
	case *schedulingv1.PriorityClass:
		u.replaced("value", before.(*schedulingv1.PriorityClass).Value, after.Value)
		u.merged("preemptionPolicy", before.(*schedulingv1.PriorityClass).PreemptionPolicy, after.PreemptionPolicy)
	case *nodev1.RuntimeClass:
		u.merged("handler", before.(*nodev1.RuntimeClass).Handler, after.Handler)
	case *resourcev1.ResourceClaim:
		u.devices("spec.devices", &before.(*resourcev1.ResourceClaim).Spec.Devices, &after.Spec.Devices)
	case *resourcev1.ResourceClaimTemplate:
		before := &before.(*resourcev1.ResourceClaimTemplate).Spec.Spec
		u.devices("spec.spec.devices", &before.Devices, &after.Spec.Spec.Devices)
	case *storagev1.CSIDriver:
		before := &before.(*storagev1.CSIDriver).Spec
		u.merged("spec.attachRequired", before.AttachRequired, after.Spec.AttachRequired)
		u.merged("spec.volumeLifecycleModes", before.VolumeLifecycleModes, after.Spec.VolumeLifecycleModes)
	case *policyv1.PodDisruptionBudget:
		kept := next.KeptEntries(old, nil)
		if after.Spec.MinAvailable != nil && slices.Contains(kept, trim.MaxUnavailable) {
			u.refuse("spec.minAvailable", "cannot be set beside the live maxUnavailable, which an apply leaves")
		} else if after.Spec.MaxUnavailable != nil && slices.Contains(kept, trim.MinAvailable) {
			u.refuse("spec.maxUnavailable", "cannot be set beside the live minAvailable, which an apply leaves")
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		least := before.(*autoscalingv2.HorizontalPodAutoscaler).Spec.MinReplicas
		if len(next.KeptEntries(old, nil)) > 0 && *least > after.Spec.MaxReplicas {
			u.refuse("spec.maxReplicas", fmt.Sprintf("is below the live minReplicas of %d, which an apply leaves", *least))
		}
	case *unstructured.Unstructured:
		if !u.live && after.GetAPIVersion() == "v1" && (next.Kind == "ConfigMap" || next.Kind == "Secret") {
			u.content(old, next)
			next = unquoted(next)
		}
	case *corev1.Service:
		u.service(&before.(*corev1.Service).Spec, &after.Spec)
	case *corev1.ResourceQuota:
		scopes := before.(*corev1.ResourceQuota).Spec.Scopes
		u.merged("spec.scopes", slices.Compact(slices.Sorted(slices.Values(scopes))),
			slices.Compact(slices.Sorted(slices.Values(after.Spec.Scopes))))
	}
	if u.field == "" {
		return nil
	}
	return &Refusal{
		Reason: fmt.Sprintf("the API server refuses the update of %s %s: %s %s", next.Kind, next.Name, u.field, u.why),
		Causes: []fact.Fact{{Object: next, Field: u.field, Says: fact.Saying(u.why)}},
	}
}

// IsReplaced reports whether the old object is gone, or is deleted by the tool that deploys, before the next is made.
func IsReplaced(old, next *manifest.Object) bool {
	meta, ok := next.Value.(metav1.Object)
	if !ok {
		return false
	}
	if job, ok := old.Value.(*batchv1.Job); ok && !old.InCluster() && job.Spec.TTLSecondsAfterFinished != nil {
		return true
	}
	// A webhook is shown the new object with its UID, maybe before it learns that the old one is gone.
	was := old.Value.(metav1.Object)
	if was.GetDeletionTimestamp() != nil || was.GetUID() != "" && meta.GetUID() != "" && was.GetUID() != meta.GetUID() {
		return true
	}
	notes := meta.GetAnnotations()
	const fluxForce = "kustomize.toolkit.fluxcd.io/force"
	_, versioned := notes["kapp.k14s.io/versioned"]
	return versioned || meta.GetGenerateName() != "" || notes["helm.sh/hook"] != "" ||
		notes["argocd.argoproj.io/hook"] != "" ||
		strings.Contains(notes["argocd.argoproj.io/sync-options"], "Force=true") ||
		strings.EqualFold(cmp.Or(notes[fluxForce], meta.GetLabels()[fluxForce]), "enabled") ||
		strings.Contains(notes["kapp.k14s.io/update-strategy"], "replace")
}

// update keeps the first change that is refused.
type update struct {
	view *cluster.View
	// live is true where the old object is the cluster's. It is then trimmed, and may
	// hold values that no manifest stated, which an apply leaves alone.
	live bool
	old  runtime.Object
	// unseen names the fields that an old snapshot has dropped.
	unseen     []string
	field, why string
}

const immutable = "cannot be changed once the object exists"

func (u *update) refuse(field, why string) {
	if u.field == "" {
		u.field, u.why = field, why
	}
}

// replaced compares a field that an apply replaces whole.
func (u *update) replaced(field string, before, after any) {
	u.refuse(comparison{unseen: u.unseen}.firstChange(field, before, after), immutable)
}

// merged compares a field that an apply merges into what is there.
func (u *update) merged(field string, before, after any) {
	c := comparison{unseen: u.unseen}
	if u.live {
		c.live = u.old
	}
	u.refuse(c.firstChange(field, before, after), immutable)
}

func (u *update) statefulSet(before, after *appsv1.StatefulSetSpec) {
	u.replaced("spec.selector", before.Selector, after.Selector)
	u.merged("spec.serviceName", before.ServiceName, after.ServiceName)
	u.merged("spec.podManagementPolicy", before.PodManagementPolicy, after.PodManagementPolicy)
	for _, claims := range [][]corev1.PersistentVolumeClaim{before.VolumeClaimTemplates, after.VolumeClaimTemplates} {
		for i, c := range claims {
			meta := metav1.ObjectMeta{
				Name: c.Name, Namespace: c.Namespace, Labels: c.Labels, Annotations: c.Annotations, Finalizers: c.Finalizers,
			}
			claims[i] = corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: c.Spec}
		}
	}
	u.replaced("spec.volumeClaimTemplates", before.VolumeClaimTemplates, after.VolumeClaimTemplates)
}

// keepsRollingUpdate reports whether an apply leaves a StatefulSet the rollingUpdate that no manifest has stated.
func (u *update) keepsRollingUpdate(old, next *manifest.Object) bool {
	const field = "spec.updateStrategy.rollingUpdate"
	has := func(o *manifest.Object) bool {
		return manifest.As[appsv1.StatefulSet](o).Spec.UpdateStrategy.RollingUpdate != nil
	}
	if old.InCluster() {
		return has(next.AppliedOver(old))
	}
	if live := u.view.Existing(next.Ref); manifest.As[appsv1.StatefulSet](live) != nil && !has(live) {
		return false
	}
	return has(old) && old.WrittenAt(field) == "" && next.WrittenAt(field) == ""
}

func (u *update) job(job *batchv1.Job, after *batchv1.JobSpec) {
	before := &job.Spec
	elastic := ptr.Deref(after.CompletionMode, "") == batchv1.IndexedCompletion &&
		ptr.Equal(after.Completions, after.Parallelism)
	// One completion may be the default, which an apply keeps.
	if !elastic && (after.Completions != nil || ptr.Deref(before.Completions, 1) != 1) {
		u.merged("spec.completions", before.Completions, after.Completions)
	}
	u.merged("spec.completionMode", before.CompletionMode, after.CompletionMode)
	u.merged("spec.podFailurePolicy", before.PodFailurePolicy, after.PodFailurePolicy)
	u.merged("spec.successPolicy", before.SuccessPolicy, after.SuccessPolicy)
	u.merged("spec.backoffLimitPerIndex", before.BackoffLimitPerIndex, after.BackoffLimitPerIndex)
	u.merged("spec.managedBy", before.ManagedBy, after.ManagedBy)
	u.merged("spec.selector", before.Selector, after.Selector)

	resizable := u.view.Has(cluster.SuspendedJobsChange)
	if ptr.Deref(before.Suspend, false) && (job.Status.StartTime == nil || resizable && job.Status.Active == 0) {
		old, next := &before.Template.Spec, &after.Template.Spec
		before.Template.ObjectMeta = after.Template.ObjectMeta
		old.NodeSelector, old.Tolerations, old.SchedulingGates = next.NodeSelector, next.Tolerations, next.SchedulingGates
		dropNodeAffinity(old, next)
		if resizable {
			eachContainerPair(old, next, func(old, next *corev1.Container) { old.Resources = next.Resources })
		}
	}
	u.merged("spec.template", before.Template, after.Template)
}

// hiddenPartsDiffer compares what is trimmed from a Job's template. That includes
// annotations, which a suspended Job may change.
func hiddenPartsDiffer(old, next *manifest.Object) bool {
	suspended := ptr.Deref(old.Value.(*batchv1.Job).Spec.Suspend, false)
	return old.HiddenDigest() != "" && !next.RepeatsHiddenPartsOf(old) && !suspended
}

func (u *update) pod(before, after *corev1.PodSpec) {
	eachContainerPair(before, after, func(old, next *corev1.Container) {
		old.Image = next.Image
	})
	if was, is := before.ActiveDeadlineSeconds, after.ActiveDeadlineSeconds; was == nil || is != nil && *is <= *was {
		before.ActiveDeadlineSeconds = is
	}
	for _, old := range before.Tolerations {
		// Admission adds tolerations, also to an update.
		kept := slices.ContainsFunc(after.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&old) })
		if !kept && !u.live {
			u.refuse("spec.tolerations", "may only be added to")
		}
	}
	before.Tolerations = after.Tolerations
	if len(before.SchedulingGates) > 0 {
		before.NodeSelector, before.SchedulingGates = after.NodeSelector, after.SchedulingGates
		dropNodeAffinity(before, after)
	}
	u.merged("spec", before, after)
}

func dropNodeAffinity(specs ...*corev1.PodSpec) {
	for _, spec := range specs {
		if spec.Affinity != nil {
			spec.Affinity.NodeAffinity = nil
		}
	}
}

func eachContainerPair(before, after *corev1.PodSpec, visit func(old, next *corev1.Container)) {
	pairs := [][2][]corev1.Container{{before.InitContainers, after.InitContainers}, {before.Containers, after.Containers}}
	for _, lists := range pairs {
		for i := range lists[0] {
			if j := slices.IndexFunc(lists[1], func(c corev1.Container) bool { return c.Name == lists[0][i].Name }); j >= 0 {
				visit(&lists[0][i], &lists[1][j])
			}
		}
	}
}

// devices passes over the fields that the API server drops while their gates are off.
func (u *update) devices(field string, before, after *resourcev1.DeviceClaim) {
	u.unseen = append(u.unseen, "derivedAttributes")
	if !u.view.Has(cluster.SharedDevices) {
		u.unseen = append(u.unseen, "capacity", "distinctAttribute")
	}
	if !u.view.Has(cluster.DeviceTaints) {
		u.unseen = append(u.unseen, "tolerations")
	}
	u.replaced(field, before, after)
}

// service is for a previous release, since the cluster's Services are trimmed to their selectors.
func (u *update) service(before, after *corev1.ServiceSpec) {
	external := before.Type == corev1.ServiceTypeExternalName || after.Type == corev1.ServiceTypeExternalName
	wasHeadless, isHeadless := before.ClusterIP == corev1.ClusterIPNone, after.ClusterIP == corev1.ClusterIPNone
	moves := before.ClusterIP != "" && after.ClusterIP != "" && before.ClusterIP != after.ClusterIP
	if !u.live && !external && (moves || isHeadless && !wasHeadless) {
		u.refuse("spec.clusterIP", immutable)
	}
}

const claimSizeField = "spec.resources.requests.storage"

func (u *update) claim(before, after *corev1.PersistentVolumeClaim) {
	was, is := before.Spec.Resources.Requests.Storage(), after.Spec.Resources.Requests.Storage()
	class, object := schedule.ClassOf(u.view, before)
	expands := object == nil && class != "" && !u.view.Lists("StorageClass") || isAssumed(u.view, object)
	if object != nil && !expands {
		expands = ptr.Deref(object.Value.(*storagev1.StorageClass).AllowVolumeExpansion, false)
	}
	switch held := before.Status.Capacity.Storage(); {
	case is.Equal(*was):
	case before.Status.Phase == corev1.ClaimPending:
		u.refuse(claimSizeField, "cannot be changed until the claim is bound")
	case is.Cmp(*was) > 0 && !expands:
		u.refuse(claimSizeField, fmt.Sprintf("cannot grow from %s, as its class does not allow expansion", was))
	case is.Cmp(*was) < 0 && (held.IsZero() || is.Cmp(*held) <= 0): // An expansion that failed may be taken back.
		u.refuse(claimSizeField, fmt.Sprintf("cannot shrink from %s", was))
	}
	old, next := &before.Spec, &after.Spec
	old.Resources.Requests, old.VolumeAttributesClassName = next.Resources.Requests, next.VolumeAttributesClassName
	old.VolumeName = cmp.Or(old.VolumeName, next.VolumeName)
	// A claim that named no class got the default, which may be this one.
	if old.StorageClassName == nil &&
		(object == nil || isAssumed(u.view, object) || class == ptr.Deref(next.StorageClassName, "")) {
		old.StorageClassName = next.StorageClassName
	}
	u.merged("spec", old, next)
}

func (u *update) volume(before, after *corev1.PersistentVolumeSpec) {
	if before.CSI != nil && after.CSI != nil {
		// A snapshot keeps only some attributes.
		if u.live {
			before.CSI.VolumeAttributes = after.CSI.VolumeAttributes
		}
		before.CSI.ControllerExpandSecretRef = cmp.Or(
			before.CSI.ControllerExpandSecretRef,
			after.CSI.ControllerExpandSecretRef,
		)
	}
	u.merged("spec", before.PersistentVolumeSource, after.PersistentVolumeSource)
	u.merged("spec.volumeMode", before.VolumeMode, after.VolumeMode)
	if before.NodeAffinity != nil {
		u.merged("spec.nodeAffinity", before.NodeAffinity, after.NodeAffinity)
	}
}
