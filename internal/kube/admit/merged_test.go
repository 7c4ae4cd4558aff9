package admit_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
)

func TestAManifestClashesWithWhatAnApplyLeaves(t *testing.T) {
	object := func(typ, sent, spec string) string {
		return "{" + typ + ", spec: {" + spec + "}, metadata: {name: web, annotations: " +
			`{kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"apps/v1","spec":{` + sent + `}}'}}}`
	}
	const (
		budget     = "apiVersion: policy/v1, kind: PodDisruptionBudget"
		autoscaler = "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler"
		target     = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, "
		raised     = target + "minReplicas: 6, maxReplicas: 9"
		set        = "apiVersion: apps/v1, kind: StatefulSet"
		pods       = "selector: {matchLabels: {a: b}}, " +
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}, updateStrategy: "
		rolling  = pods + "{type: RollingUpdate, rollingUpdate: {partition: 0}}"
		onDelete = pods + "{type: OnDelete}"
	)
	asking := func(resources string) string {
		return strings.Replace(rolling, "image: i", "image: i, resources: {"+resources+"}", 1)
	}
	template := func(resources string) string {
		return `"template":{"spec":{"containers":[{"name":"c","image":"i","resources":{` + resources + `}}]}}`
	}
	limited := asking("requests: {cpu: 1}, limits: {cpu: 1}")
	for _, tc := range []struct{ name, typ, sent, live, next, refusal string }{
		{"a limit that was patched in", budget, `"minAvailable":1`, "maxUnavailable: 1", "minAvailable: 1", "beside"},
		{"the other limit", budget, "", "minAvailable: 1", "maxUnavailable: 1", "beside"},
		{"not one that was applied", budget, `"maxUnavailable":1`, "maxUnavailable: 1", "minAvailable: 1", ""},
		{"a strategy's default", set, "", rolling, onDelete, "set that to null"},
		{"not one that is set to null", set, "", rolling, pods + "{type: OnDelete, rollingUpdate: null}", ""},
		{"nor one that was applied", set, `"updateStrategy":{"rollingUpdate":{"partition":0}}`, rolling, onDelete, ""},
		{"nor a strategy without one", set, "", pods + "{type: RollingUpdate}", onDelete, ""},
		{"a limit that was set by hand", set, template(`"requests":{"cpu":"1"}`), limited, asking("requests: {cpu: 2}"), "clashes"},
		{"not one that suffices", set, template(`"requests":{"cpu":"1"}`), limited, asking("requests: {cpu: 500m}"), ""},
		{"nor one that was applied", set, template(`"limits":{"cpu":"1"}`), limited, asking("requests: {cpu: 2}"), ""},
		{"a minimum that was patched in", autoscaler, "", raised, target + "maxReplicas: 5", "minReplicas of 6"},
		{"not one that the manifest states", autoscaler, "", raised, target + "minReplicas: 1, maxReplicas: 5", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live := readAll(t, object(tc.typ, tc.sent, tc.live), "", manifest.Cluster)[0]
			next := readAll(t, object(tc.typ, "", tc.next), "", manifest.Manifests)[0]
			reason := ""
			if refusal := admit.UpdateRefusal(viewOf(t, "", ""), live, next); refusal != nil {
				reason = refusal.Reason
			}
			wantPart(t, "refusal", reason, tc.refusal)
		})
	}
}

func TestAServerSideApplyLeavesARollingUpdateThatItNeverStated(t *testing.T) {
	const pods = "selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}"
	const whole = "'f:selector': {}, "
	for _, tc := range []struct{ name, kind, field, operation, sent, owned, next, refusal string }{
		{"a Deployment's default", "Deployment", "strategy", "Apply", whole, "", "type: Recreate", "cannot be Recreate"},
		{"null does not help", "Deployment", "strategy", "Apply", whole, "", "type: Recreate, rollingUpdate: null", "cannot be"},
		{"a StatefulSet's default", "StatefulSet", "updateStrategy", "Apply", whole, "", "type: OnDelete", "cannot be OnDelete"},
		{"not one that it stated", "Deployment", "strategy", "Apply", whole, "'f:rollingUpdate': {}", "type: Recreate", ""},
		{"nor under another way of applying", "Deployment", "strategy", "Update", whole, "", "type: Recreate", ""},
		{"nor where only an image is applied", "Deployment", "strategy", "Apply", "", "", "type: Recreate", ""},
		{"nor with the same strategy", "Deployment", "strategy", "Apply", whole, "", "type: RollingUpdate", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			object := func(metadata, strategy string) string {
				return "{apiVersion: apps/v1, kind: " + tc.kind + ", metadata: {name: web" + metadata + "}, spec: {" + pods +
					", " + tc.field + ": {" + strategy + "}}}"
			}
			managed := ", managedFields: [{manager: m, operation: " + tc.operation + ", fieldsType: FieldsV1, fieldsV1: {'f:spec': " +
				"{" + tc.sent + "'f:" + tc.field + "': {" + tc.owned + `}, 'f:template': {'f:spec': {'f:containers': {'k:{"name":"c"}': {'f:image': {}}}}}}}}]`
			live := readAll(t, object(managed, "type: RollingUpdate, rollingUpdate: {}"), "", manifest.Cluster)[0]
			next, reason := readAll(t, object("", tc.next), "", manifest.Manifests)[0], ""
			if refusal := admit.UpdateRefusal(viewOf(t, "", ""), live, next); refusal != nil {
				reason = refusal.Reason
			}
			wantPart(t, "refusal", reason, tc.refusal)
		})
	}
}
