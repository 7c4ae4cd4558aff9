package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/mirror"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
)

// readTimeout is half of the 10 s that the API server waits for a webhook, so
// that our reason reaches the user and not a bare time-out.
const readTimeout = 5 * time.Second

// resolver learns what it can of one pod's claims.
type resolver struct {
	*server
	pod      *corev1.Pod
	deadline time.Time
	// stale is true where nothing in the cache can be trusted.
	stale bool

	volumes []locality.Volume
	copies  []copiedClaim
	// unplaced names the durability claims whose volume will be made where their first pod goes.
	unplaced []string
	// ticket stands for the pod in the Lease, and replaces has the tickets of the stuck pods that it may replace.
	ticket   string
	replaces []string
	warnings []string
	// wait is set if the node of a claim's data will be known soon, and is not yet.
	wait error
	// err is set if a claim may hold a volume that volumes lacks.
	err error
}

// resolve finds the volume of each claim. A generic ephemeral volume has none
// yet, as its claim is made after the pod, but it may be a copy.
func (s *server) resolve(ctx context.Context, pod *corev1.Pod) *resolver {
	r := &resolver{server: s, pod: pod, deadline: time.Now().Add(readTimeout), stale: !s.cacheIsCurrent()}
	for _, name := range claimNames(&pod.Spec) {
		r.failed(name, r.resolveClaim(ctx, manifest.Ref{Kind: claimKind, Namespace: pod.Namespace, Name: name}))
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}
		claim.Name = volume.Name
		class, err := r.classOf(ctx, claim)
		if class != nil {
			err = r.resolveCopy(ctx, claim, class)
		}
		r.failed(claim.Name, err)
	}
	r.failed("of the pod", r.awaitRivals(ctx))
	return r
}

func (r *resolver) failed(claim string, err error) {
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("claim %s: %w", claim, err))
	}
}

func claimNames(pod *corev1.PodSpec) []string {
	var names []string
	for _, volume := range pod.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *resolver) resolveClaim(ctx context.Context, ref manifest.Ref) error {
	claim, err := lookUp(ctx, r, ref, func(claim *corev1.PersistentVolumeClaim) bool {
		// A binding is for good, though the claim may be deleted and made again. With
		// any other state, or with data to lose, a moment ago is not recent enough.
		pv := mirror.Value[*corev1.PersistentVolume](r.store, manifest.Ref{Kind: volumeKind, Name: claim.Spec.VolumeName})
		return claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil && !r.isDurable(pv)
	})
	if err != nil {
		return err
	}
	volume := manifest.Ref{Kind: volumeKind}
	if claim != nil && claim.Spec.VolumeName != "" {
		volume.Name = claim.Spec.VolumeName
	} else if reserved := r.store.ReservedFor(ref, claim); reserved != nil {
		volume.Name = reserved.Name
	} else if claim != nil {
		return r.resolveUnbound(ctx, claim)
	} else {
		return r.absent(claimKind, "claim "+ref.Name)
	}
	pv, err := lookUp(ctx, r, volume, func(pv *corev1.PersistentVolume) bool { return !r.isDurable(pv) })
	if err != nil {
		return err
	}
	if pv == nil {
		return r.absent(volumeKind, "volume "+volume.Name+" of claim "+ref.Name)
	}
	r.volumes = append(r.volumes, locality.Volume{Claim: ref.Name, PV: pv})
	return nil
}

func (s *server) isDurable(pv *corev1.PersistentVolume) bool {
	record, _ := s.Drivers.Inspect(pv)
	return record.Mode == locality.Durability
}

// lookUp asks the API server, unless the cache has a copy that will do.
func lookUp[T any, P interface {
	*T
	client.Object
}](ctx context.Context, r *resolver, ref manifest.Ref, willDo func(P) bool) (P, error) {
	cached := mirror.Value[P](r.store, ref)
	if r.api == nil || cached != nil && !r.stale && willDo(cached) || !isObjectName(ref.Name) {
		return cached, nil
	}
	return read[T, P](ctx, r.deadline, r.api, ref)
}

// absent fails where an object's absence from the cluster files proves nothing.
func (r *resolver) absent(kind, what string) error {
	if slices.Contains(r.Cluster.Unread, kind) {
		return fmt.Errorf("the cluster files hold no %s", kind)
	}
	r.warnings = append(r.warnings, what+" does not exist, so the pod is not tied to the node of its data")
	return nil
}

// unlessForbidden makes a warning of a right that berth's role lacks: to refuse would be for good.
func (r *resolver) unlessForbidden(err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	r.warnings = append(r.warnings, "berth cannot tell where a new volume will be made: "+err.Error())
	return nil
}

// classOf returns nil for a claim without a class.
func (r *resolver) classOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*storagev1.StorageClass, error) {
	if name, ok := cluster.ClaimClass(claim); ok {
		class, err := lookUp(ctx, r, manifest.Ref{Kind: classKind, Name: name}, func(*storagev1.StorageClass) bool {
			return true // A class cannot be edited.
		})
		return class, r.unlessForbidden(err)
	}
	var classes []*storagev1.StorageClass
	for _, o := range r.store.List(classKind) {
		if class, ok := o.Value.(*storagev1.StorageClass); ok {
			classes = append(classes, class)
		}
	}
	return cluster.DefaultClass(classes, nil), nil
}
