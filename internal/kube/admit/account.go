package admit

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds"
)

// berth does not read a cluster's ServiceAccounts. It knows that one is missing only where
// a controller reports so, or where the manifests make the whole namespace.

// everyNamespaceHas lists the accounts that Kubernetes or OpenShift makes.
var everyNamespaceHas = []string{"", "default", "builder", "deployer", "pipeline"}

// AccountOf returns the ServiceAccount that a manifest's pods name, or "". A cluster's objects have lost it.
func AccountOf(spec *corev1.PodSpec) string {
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
}

// SuppliesAccount reports whether the manifests have a ServiceAccount.
func SuppliesAccount(view *cluster.View, namespace, name string) bool {
	_, object := cluster.Get[runtime.Object](view, "ServiceAccount", namespace, name)
	return object != nil
}

func (a *admission) checkAccount() {
	name, namespace, own := AccountOf(a.template.Written), a.template.Namespace, a.template.Object
	if slices.Contains(everyNamespaceHas, name) || own.Made != nil || !kinds.Named(own.Kind).BuiltIn() ||
		SuppliesAccount(a.view, namespace, name) {
		return
	}
	known := cluster.Derived(a.view, func() *accounts { return &accounts{mayBeMade: appliesCustomKinds(a.view)} })
	if known.mayBeMade {
		return
	}
	says := "the manifests make its namespace, and no such ServiceAccount"
	if !isNewNamespace(a.view, namespace) {
		witness := known.missing.Get(namespace, func() reports { return missingAccounts(a.view, namespace) })[name]
		if witness == nil {
			return
		}
		says = witness.Kind + " " + witness.Name + " reports that there is no such ServiceAccount"
	}
	if a.holds("serviceAccountName", fact.Saying(says)) {
		a.refuse("ServiceAccount %s does not exist", name)
	}
}

type accounts struct {
	// mayBeMade is true if some operator may make one for the manifests.
	mayBeMade bool
	// missing is by namespace.
	missing cluster.Memo[string, reports]
}

// reports gives, for a ServiceAccount, a controller that says it is missing.
type reports map[string]*manifest.Object

func appliesCustomKinds(view *cluster.View) bool {
	for object := range view.EachApplied {
		group := object.Value.GetObjectKind().GroupVersionKind().Group
		if object.Made != nil || kinds.Named(object.Kind).Translated() ||
			strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
			return true
		}
	}
	return false
}

func isNewNamespace(view *cluster.View, name string) bool {
	_, object := cluster.Get[*corev1.Namespace](view, "Namespace", "", name)
	return object != nil && view.Existing(object.Ref) == nil && view.Complete && !view.CouldNotRead("Namespace")
}

func missingAccounts(view *cluster.View, namespace string) reports {
	missing := reports{}
	for _, kind := range []string{"ReplicaSet", "ReplicationController", "Deployment"} {
		for _, object := range cluster.Each[runtime.Object](view, kind, namespace) {
			if object = view.Existing(object.Ref); object == nil {
				continue
			}
			by, _ := trim.CreationFailure(object.Value)
			if name, ok := trim.MissingAccount(by); ok {
				missing[name] = object
			}
		}
	}
	return missing
}
