package chart

import (
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/cluster/live"
	"github.com/berth/berth/internal/cluster/mirror"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/test/controlplane"
)

func allows(objects []runtime.Object, verb string, kind live.Kind) bool {
	return slices.ContainsFunc(objects, func(object runtime.Object) bool {
		role, ok := object.(*rbacv1.ClusterRole)
		return ok && slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Verbs, verb) && slices.Contains(rule.APIGroups, kind.Group) &&
				slices.Contains(rule.Resources, kind.Resource)
		})
	})
}

func validates(objects []runtime.Object, kind *kinds.Kind) bool {
	return slices.ContainsFunc(objects, func(object runtime.Object) bool {
		configuration, ok := object.(*admissionv1.ValidatingWebhookConfiguration)
		return ok && slices.ContainsFunc(configuration.Webhooks[0].Rules, func(rule admissionv1.RuleWithOperations) bool {
			return slices.Contains(rule.APIGroups, kind.Group) && slices.Contains(rule.Resources, kind.Resource)
		})
	})
}

// These files cannot be derived from the table of kinds, so they are held to it.
func TestRolesAndWebhookNameEveryKind(t *testing.T) {
	manifests, stderr, err := render(t, "validate.enabled=true")
	if err != nil {
		t.Fatal(err, stderr)
	}
	chart := controlplane.Decode(t, []byte(manifests))
	reader := controlplane.ReadFile(t, "../../deploy/clusterrole.yaml")
	for _, kind := range slices.Concat(live.Kinds(), live.CustomKinds()) {
		if !allows(reader, "list", kind) {
			t.Errorf("deploy/clusterrole.yaml does not allow listing %s", kind.Resource)
		}
		if slices.Contains(mirror.ModelKinds(), kind.GroupKind()) && !allows(chart, "watch", kind) {
			t.Errorf("templates/_rules.tpl does not allow watching %s", kind.Resource)
		}
	}
	for _, kind := range kinds.Workloads() {
		if kind.BuiltIn() && !validates(chart, kind) {
			t.Errorf("templates/webhooks.yaml does not send %s to /validate", kind.Resource)
		}
	}
}
