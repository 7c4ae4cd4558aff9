package live

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/profile"
)

// Kind is a kind of object that is listed from the API server.
type Kind struct {
	schema.GroupVersionKind
	Resource string
}

// Kinds lists Kubernetes' own kinds that bear on placement, but for ConfigMaps, of which only one is read.
// client-go's scheme has their types. deploy/clusterrole.yaml allows reading them.
func Kinds() (builtIn []Kind) {
	for _, k := range kinds.All() {
		if k.BuiltIn() && k.Kind != "ConfigMap" {
			builtIn = append(builtIn, Kind{k.GroupVersionKind, k.Resource})
		}
	}
	return builtIn
}

// Optional reports whether a check is complete without a kind. The few results that need it say so themselves.
// An operator's resources only add to what its workloads show.
func Optional(kind string) bool {
	isOperators := func(r profile.Resource) bool { return r.Kind == kind }
	return kind == "ControllerRevision" || kind == "VolumeSnapshot" ||
		slices.ContainsFunc(profile.BuiltIn().Resources(), isOperators)
}

// CustomKinds are read where the cluster serves them, in the version that it prefers.
func CustomKinds() []Kind {
	kind := func(group, name, resource string) Kind {
		return Kind{schema.GroupVersionKind{Group: group, Kind: name}, resource}
	}
	custom := []Kind{
		kind("karpenter.sh", "NodePool", "nodepools"),
		kind("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses"),
		kind("config.openshift.io", "Infrastructure", "infrastructures"),
		kind("snapshot.storage.k8s.io", "VolumeSnapshot", "volumesnapshots"),
		kind("cluster.x-k8s.io", "MachineDeployment", "machinedeployments"),
		kind("machine.openshift.io", "MachineSet", "machinesets"),
	}
	for _, k := range kinds.Workloads() {
		if k.Translated() {
			custom = append(custom, kind(k.Group, k.Kind, k.Resource))
		}
	}
	for _, r := range profile.BuiltIn().Resources() {
		custom = append(custom, kind(r.Group, r.Kind, r.Plural))
	}
	return custom
}

func (k Kind) groupPath() string {
	if k.Group == "" {
		return path.Join("/api", k.Version)
	}
	return path.Join("/apis", k.Group, k.Version)
}
