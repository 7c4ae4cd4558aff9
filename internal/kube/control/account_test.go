package control_test

import "testing"

func TestAServiceAccountIsMissingOnlyWhereThatIsKnown(t *testing.T) {
	namespace, account := object("v1", "Namespace", "name: default"), object("v1", "ServiceAccount", "name: app")
	web := deployment(v1 + ", serviceAccountName: app")
	check(t, "Deployment/web", []situation{
		{name: "the manifests make the namespace", about: complete, apply: all(namespace, web), ends: "+1 rejected"},
		{name: "and the account", about: complete, apply: all(namespace, account, web), ends: "v1"},
		{
			name:    "the cluster has the namespace",
			about:   complete,
			cluster: all(namespace),
			apply:   all(namespace, web),
			ends:    "v1",
		},
		{name: "a dump may leave it out", apply: all(namespace, web), ends: "v1"},
		{name: "something else makes the namespace", about: complete, apply: all(web), ends: "v1"},
		{
			name: "an operator may make the account", about: complete, ends: "v1",
			apply: all(namespace, web, object("iam.example.com/v1", "Identity", "name: app")),
		},
		{
			name: "every namespace has the default", about: complete, ends: "v1",
			apply: all(namespace, deployment(v1+", serviceAccountName: default")),
		},
	})
}
