package source_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnOptionalSecretThatAnOperatorMakes(t *testing.T) {
	useHelm(t)
	const optional = "[{kind: Secret, name: v, optional: true}]"
	custom := func(kind, name, namespace, spec string) string {
		return object("example.com/v1", kind, "name: "+name+", namespace: "+namespace, "spec: {"+spec+"}")
	}
	for _, tc := range []struct {
		name, maker string
		warns       bool
	}{
		{"by its own name", custom("SealedSecret", "v", "flux-system", ""), true},
		{"by its target", custom("ExternalSecret", "x", "flux-system", "target: {name: v}"), true},
		{"for many namespaces", custom("ClusterExternalSecret", "x", "other", "externalSecretName: v"), true},
		{"another name", custom("ExternalSecret", "x", "flux-system", "secretStoreRef: {name: v}"), false},
		{"another namespace", custom("ExternalSecret", "v", "other", ""), false},
		{"a store makes none", custom("SecretStore", "v", "flux-system", ""), false},
	} {
		for field, user := range map[string]string{
			"valuesFrom":     helmRelease("a", "valuesFrom: "+optional),
			"substituteFrom": flux("a", "./a", "postBuild: {substituteFrom: "+optional+"}"),
		} {
			t.Run(tc.name+" in "+field, func(t *testing.T) {
				in := find(t, situation{tree: withChart(files{
					"c/all.yaml": user + flux("b", "./b"), "a/web.yaml": workload("web", "1"), "b/maker.yaml": tc.maker,
				})})
				warns := strings.Contains(fmt.Sprint(in.Warnings), "without the optional Secret flux-system/v")
				if warns != tc.warns || len(in.LeftOut) > 0 {
					t.Errorf("the warnings are %v, and left out is %v", in.Warnings, in.LeftOut)
				}
			})
		}
	}
}
