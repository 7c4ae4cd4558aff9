package repair

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/report"
)

// cost says how invasive a step is. That of a plan is the sum.
type cost int

const (
	// costSlip mends a rule so that it does what its author meant.
	costSlip cost = 10
	// costPace changes how pods are replaced, and not where they run.
	costPace cost = 12
	// costLeeway keeps a rule, and loosens it.
	costLeeway cost = 25
	// costPlace lets pods run where they were not meant to, or with less.
	costPlace cost = 35
	// costReplicas leaves fewer pods.
	costReplicas cost = 45
	// costGrowth adds to the cluster.
	costGrowth cost = 65
	// costLastResort gives up a guarantee.
	costLastResort cost = 70
	// costNotOurs is added for an object of the cluster, where the user has asked about manifests.
	costNotOurs cost = 50
)

// remedy is a step that may go more or less far, such as a number lowered. It is made only if it is tried.
type remedy struct {
	cost cost
	// strengths counts the forms of the step; 0 is the weakest.
	strengths int
	step      func(strength int) step
}

// wording is what an edit does, and what it gives up.
type wording struct{ summary, givesUp string }

// situation is a trouble in a trial, for which remedies are gathered.
type situation struct {
	*trial
	trouble
	// own is nil where the workload's object is not known, as for a custom resource.
	own       *workload
	zoneLabel string
	// start holds the user's manifests, and goal is the finding that the plan is for.
	start  *trial
	goal   trouble
	offers []remedy
}

// workload is an object that makes pods.
type workload struct {
	*manifest.Object
	*kinds.Workload
	// spec leads to the pod's spec.
	spec path
	// autoscaler is nil unless one sets its replicas.
	autoscaler *manifest.Object
}

func asWorkload(o *manifest.Object) *workload {
	if o == nil {
		return nil
	}
	pods := kinds.Of(o.Value)
	if pods == nil {
		return nil
	}
	return &workload{Object: o, Workload: pods, spec: manifest.Steps(pods.SpecField())}
}

// fewest is how far the replicas can fall with no edit.
func (w *workload) fewest() int {
	if w.autoscaler == nil {
		return w.Replicas
	}
	bounds, _ := autoscale.BoundsOf(w.autoscaler)
	return min(int(bounds.Min), w.Replicas)
}

// selector returns nil for a kind that has no replicas to keep apart.
func (w *workload) selector() *metav1.LabelSelector {
	if !w.Controller.Scales() {
		return nil
	}
	return w.Selector
}

func nameOf(ref manifest.Ref) string { return ref.Kind + " " + ref.Name }

func (s *search) situation(t *trial, against trouble) *situation {
	return &situation{
		trial: t, trouble: against, own: t.sized(t.object(against.workload)), start: s.start, goal: s.goal,
		zoneLabel: s.zoneLabel(),
	}
}

// remedies lists what may help. Only the engine knows what does.
func (s *situation) remedies() []remedy {
	if s.Effect == report.Unavailable {
		s.keepServing()
		return s.offers
	}
	// A remark on the default need is not worth a looser rule.
	if s.goal.isOfDefaultNeed() {
		return nil
	}
	for _, c := range s.causes {
		if o := s.object(c.object); o != nil {
			s.forCause(o, c.field)
		}
	}
	if s.own != nil {
		s.forWorkload(s.own)
	}
	return s.offers
}

func (s *situation) forCause(o *manifest.Object, field path) {
	switch value := s.onceApplied(o).Value.(type) {
	case *policyv1.PodDisruptionBudget:
		s.forBudget(o, value, field)
	case *storagev1.StorageClass:
		s.forClass(o, field)
	case *corev1.PersistentVolumeClaim:
		s.forClaim(o, &value.Spec, path{"spec"}, field)
	case *corev1.PersistentVolume:
		s.forVolume(o, value, field)
	case *corev1.ResourceQuota:
		s.raiseQuota(o, value, field)
	case *corev1.Node:
		s.forNode(o, value, field)
	}
	w := s.sized(o)
	switch {
	case w == nil:
	case field.under(w.spec...) && len(field) > len(w.spec):
		s.forPodField(w, field[len(w.spec):])
	case field.under("spec", "volumeClaimTemplates", "*"):
		if claim := item(w.Claims, field[2]); claim != nil {
			s.forClaim(o, &claim.Spec, field[:3].to("spec"), field)
		}
	default:
		s.forControllerField(w, field)
	}
}

// forPodField takes a path from the pod's spec.
func (s *situation) forPodField(w *workload, field path) {
	switch field[0] {
	case "topologySpreadConstraints":
		s.forSpread(w, field)
	case "affinity":
		s.forAffinity(w, field)
	case "nodeSelector":
		s.dropSelector(w, field.last())
	case "nodeName":
		s.replaceNodeName(w)
	case "containers", "initContainers", "resources":
		s.forResources(w, field)
	case "volumes":
		s.forPodVolume(w, field)
	case "priorityClassName":
		s.edit(w.Object, costPlace, func(d *draft) wording {
			d.remove(w.spec.to(field...))
			return wording{"drop priorityClassName " + w.Spec.PriorityClassName, "the pods get the default priority"}
		})
	}
}

// forWorkload offers what no single cause suggests.
func (s *situation) forWorkload(w *workload) {
	if s.Effect == report.Outage {
		s.keepApart(w)
	}
	s.honorTaints(w)
	s.mendSpreadsTogether(w)
	s.followProfile(w)
	s.changeReplicas(w)
	s.letDaemonPreempt(w)
	s.addVolumes(w)
	s.addDriver(w)
	s.addNodes(w)
}

func (s *situation) edit(o *manifest.Object, price cost, write func(*draft) wording) {
	s.editBy(o, price, 1, func(d *draft, _ int) wording { return write(d) })
}

// editBy offers an edit that has several strengths.
func (s *situation) editBy(o *manifest.Object, price cost, strengths int, write func(d *draft, strength int) wording) {
	inCluster := indexOf(s.start.manifests, o.Ref) < 0
	// A shape's own objects are only assumed.
	if strengths < 1 || inCluster && (s.site.isShape() || isStamped(o)) {
		return
	}
	whose, named := nameOf(o.Ref), o.Ref != s.workload
	if inCluster && s.start.manifests != nil {
		price, whose, named = price+costNotOurs, "the cluster's "+whose, true
	}
	s.offers = append(s.offers, remedy{price, strengths, func(strength int) step {
		d := newDraft(o)
		words := write(d, strength)
		if o.Made != nil {
			return s.onResource(o, d, words)
		}
		return step{
			summary: words.summary, givesUp: words.givesUp, subject: o.String() + d.subject(),
			object: o, whose: whose, named: named, owner: ownerOf(o), inCluster: inCluster,
			document: d.document, patch: d.patch, fields: d.fields, immutable: d.touchesImmutable(o.Kind),
		}
	}})
}

// add offers objects for the cluster.
func (s *situation) add(subject string, strengths int, build func(strength int) (wording, []*manifest.Object)) {
	if strengths < 1 {
		return
	}
	s.offers = append(s.offers, remedy{costGrowth, strengths, func(strength int) step {
		words, objects := build(strength)
		return step{summary: words.summary, givesUp: words.givesUp, subject: subject, adds: objects}
	}})
}
