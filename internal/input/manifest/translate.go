package manifest

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/kinds"
)

const serviceVersionKind = "ClusterServiceVersion"

// translate reads as Deployments the kinds that work like them, and returns false for any other.
func (d *decoder) translate(dr *draft) bool {
	switch kind := kinds.ForType(dr.meta); {
	case kind.Kind == "Rollout":
		d.translateRollout(dr)
	case kind.Kind == "DeploymentConfig":
		d.translateDeploymentConfig(dr)
	// In a cluster its deployments exist as such.
	case dr.meta.Kind == serviceVersionKind && kinds.GroupOf(dr.meta.APIVersion) == "operators.coreos.com" &&
		d.opts.Role == Manifests:
		return d.translateServiceVersion(dr)
	default:
		return false
	}
	return true
}

// translatedSpec is what a Rollout and a DeploymentConfig share with a Deployment.
type translatedSpec struct {
	Replicas        *int32                 `json:"replicas"`
	Template        corev1.PodTemplateSpec `json:"template"`
	MinReadySeconds int32                  `json:"minReadySeconds"`
	Paused          bool                   `json:"paused"`
}

type rollingSteps struct {
	MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

// asOpenShiftDefaults makes a step that is left out zero where the other is given and is not zero.
func (s rollingSteps) asOpenShiftDefaults() rollingSteps {
	moves := func(step *intstr.IntOrString) bool {
		return step != nil && step.String() != "0" && step.String() != "0%"
	}
	if s.MaxSurge == nil && moves(s.MaxUnavailable) {
		s.MaxSurge = new(intstr.FromInt32(0))
	} else if s.MaxUnavailable == nil && moves(s.MaxSurge) {
		s.MaxUnavailable = new(intstr.FromInt32(0))
	}
	return s
}

func (s translatedSpec) deployment(meta metav1.ObjectMeta, steps rollingSteps) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: s.Replicas, Template: s.Template, MinReadySeconds: s.MinReadySeconds, Paused: s.Paused,
		Strategy: appsv1.DeploymentStrategy{
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: steps.MaxSurge, MaxUnavailable: steps.MaxUnavailable},
		},
	}}
}

// lose notes a part of the strategy that a Deployment does not have.
func (dr *draft) lose(part, how string) {
	dr.unmodelled = append(dr.unmodelled, "spec.strategy."+part+": "+how)
}

func (d *decoder) finishTranslated(dr *draft, deployment *appsv1.Deployment, renames ...rename) {
	if dr.translated = true; dr.source != nil {
		dr.source = renamedSource{dr.source, renames}
	}
	d.finish(dr, kinds.ForValue(deployment), deployment)
}

const rollingField = "spec.strategy.rollingUpdate"

func (d *decoder) translateRollout(dr *draft) {
	var rollout struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			translatedSpec
			Selector    *metav1.LabelSelector `json:"selector"`
			WorkloadRef *workloadRef          `json:"workloadRef"`
			Strategy    struct {
				Canary rollingSteps `json:"canary"`
			} `json:"strategy"`
		} `json:"spec"`
	}
	if !d.decodeChecked(dr, dr.root, "", &rollout) {
		return
	}
	strategy := dr.root.get("spec", "strategy")
	used, steps := "canary", rollout.Spec.Strategy.Canary
	if strategy.get("blueGreen").isMap() {
		used, steps = "blueGreen", rollingSteps{new(intstr.FromString("100%")), new(intstr.FromInt32(0))}
		dr.lose(used, "read as a rollout that may start every new pod at once, "+
			"but which stops old pods as new ones turn ready")
	}
	for _, key := range []string{"steps", "trafficRouting", "antiAffinity"} {
		if part := strategy.get(used, key); !part.isEmpty() || part.isMap() {
			dr.lose(used+"."+key, "the rollout is read as a plain rolling update")
		}
	}
	if dr.borrows = rollout.Spec.WorkloadRef; dr.borrows != nil {
		dr.unmodelled = append(dr.unmodelled, dr.borrows.missing())
	}
	dr.tracks = tracksOf(used, strategy.get(used))
	rollout.Spec.Template.Labels = dr.tracks.AsStable(rollout.Spec.Template.Labels)
	deployment := rollout.Spec.deployment(rollout.Metadata, steps)
	deployment.Spec.Selector = rollout.Spec.Selector
	d.finishTranslated(dr, deployment, rename{rollingField, "spec.strategy." + used})
}

func (d *decoder) translateDeploymentConfig(dr *draft) {
	var config struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			translatedSpec
			Selector map[string]string `json:"selector"`
			Test     bool              `json:"test"`
			Strategy struct {
				Type          string       `json:"type"`
				RollingParams rollingSteps `json:"rollingParams"`
			} `json:"strategy"`
		} `json:"spec"`
	}
	if !d.decodeChecked(dr, dr.root, "", &config) {
		return
	}
	spec := config.Spec
	if len(spec.Selector) == 0 {
		spec.Selector = spec.Template.Labels
	}
	// Its controller labels the pods with its name, unless the template does.
	if config.Metadata.Name != "" && len(spec.Template.Labels) > 0 {
		spec.Template.Labels = labels.Merge(labels.Set{"deploymentconfig": config.Metadata.Name}, spec.Template.Labels)
	}
	deployment := spec.deployment(config.Metadata, spec.Strategy.RollingParams.asOpenShiftDefaults())
	deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: spec.Selector}
	switch spec.Strategy.Type {
	case "", "Rolling":
	case "Recreate":
		deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	default:
		dr.lose("type", shorten(spec.Strategy.Type)+" is read as Rolling")
	}
	for _, params := range []string{"rollingParams", "recreateParams"} {
		for _, hook := range []string{"pre", "mid", "post"} {
			if dr.root.get("spec", "strategy", params, hook).isMap() {
				dr.lose(params+"."+hook, "the hook's pod is not placed")
			}
		}
	}
	if spec.Test {
		dr.unmodelled = append(dr.unmodelled, "spec.test: the pods are taken to stay")
	}
	d.finishTranslated(dr, deployment,
		rename{rollingField, "spec.strategy.rollingParams"}, rename{"spec.selector.matchLabels", "spec.selector"})
}

func (d *decoder) translateServiceVersion(dr *draft) bool {
	deployments := dr.root.get("spec", "install", "spec", "deployments")
	if deployments.isEmpty() || deployments.kind != listNode {
		return false
	}
	namespace := dr.root.stringAt("metadata", "namespace")
	if namespace == "placeholder" { // as operator-sdk writes bundles
		namespace = ""
	}
	for i, entry := range deployments.items {
		var install struct {
			Name  string                `json:"name"`
			Label map[string]string     `json:"label"`
			Spec  appsv1.DeploymentSpec `json:"spec"`
		}
		own, field := *dr, indexField("spec.install.spec.deployments", i)
		if !d.decodeChecked(&own, entry, field, &install) {
			continue
		}
		meta := metav1.ObjectMeta{Name: install.Name, Namespace: namespace, Labels: install.Label}
		d.finishTranslated(&own, &appsv1.Deployment{ObjectMeta: meta, Spec: install.Spec}, rename{"spec", field + ".spec"},
			rename{"metadata.name", field + ".name"}, rename{"metadata.labels", field + ".label"})
	}
	return true
}

// rename says where a field of a Deployment is written in another kind.
type rename struct{ from, to string }

type renamedSource struct {
	Source
	renames []rename
}

func (s renamedSource) Locate(field string) Position {
	for _, r := range s.renames {
		if rest, ok := cutField(field, r.from); ok {
			return s.Source.Locate(r.to + rest)
		}
	}
	return s.Source.Locate(field)
}
