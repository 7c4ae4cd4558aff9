package source

import (
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func isInCluster(destination string) bool {
	return destination == "" || destination == "in-cluster" || strings.HasPrefix(destination, "https://kubernetes.default")
}

// clusterAt names the cluster of a destination's name or server, for an Argo CD that runs on host.
func clusterAt(destination, host string) string {
	if isInCluster(destination) {
		return host
	}
	return strings.TrimPrefix(strings.TrimSuffix(destination, "/"), "https://")
}

// declaredClusters holds the Secrets that tell Argo CD of clusters.
func (u *unit) declaredClusters() map[deployerKey]*knownObject {
	all := map[deployerKey]*knownObject{}
	maps.Copy(all, u.known.clusters)
	maps.Copy(all, u.supplied.clusters)
	return all
}

// joinDestinations puts what goes to a cluster's server with what goes to its name.
func (u *unit) joinDestinations() {
	used, names := map[string]bool{}, map[string]string{}
	for _, p := range u.parts {
		used[p.cluster] = true
	}
	for key, secret := range u.declaredClusters() {
		name, server := secret.data()["name"], clusterAt(secret.data()["server"], key.cluster)
		// Of several names for one server the last in order counts, so that every run agrees.
		if secret.data()["server"] != "" && used[name] {
			names[server] = max(names[server], name)
		}
	}
	for i, p := range u.parts {
		if name := names[p.cluster]; name != "" {
			moved := *p // what a pipe gave is shared between readings
			moved.cluster, u.parts[i] = name, &moved
		}
	}
}

type clusterGenerator struct {
	Selector metav1.LabelSelector
	Values   map[string]string
	FlatList bool
}

var errUnknownClusters = errors.New("its clusters generator needs the clusters that Argo CD knows, " +
	"and the repository has none; name a file with their Secrets as another PATH")

// fromClusters takes the clusters that are declared as Secrets. Argo CD's own needs none, and has no labels.
func (s *applicationSet) fromClusters(g *clusterGenerator) (all []parameters, _ error) {
	selector, err := metav1.LabelSelectorAsSelector(&g.Selector)
	if err != nil {
		return nil, err
	}
	s.deployer.asksForClusters = true
	declared, hasOwn := s.deployer.unit.declaredClusters(), false
	var clusters []map[string]any
	for _, secret := range declared {
		data := secret.data()
		hasOwn = hasOwn || isInCluster(data["server"])
		if selector.Matches(labels.Set(secret.Value.(metav1.Object).GetLabels())) {
			metadata, _ := writtenOf(secret.Object)["metadata"].(map[string]any)
			clusters = append(clusters, clusterParameters(data["name"], data["server"], data["project"], metadata))
		}
	}
	if selector.Empty() && !hasOwn {
		clusters = append(clusters, clusterParameters("in-cluster", "https://kubernetes.default.svc", "", nil))
	}
	slices.SortFunc(clusters, func(a, b map[string]any) int {
		return strings.Compare(textAt(a, "name"), textAt(b, "name"))
	})
	for _, cluster := range clusters {
		p, err := s.withValues(s.shaped(cluster), g.Values)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	if g.FlatList {
		all = []parameters{{"clusters": all}}
	}
	if len(declared) == 0 {
		return all, errUnknownClusters
	}
	return all, nil
}

func clusterParameters(name, server, project string, metadata map[string]any) map[string]any {
	return map[string]any{
		"name":           name,
		"nameNormalized": normalized(name),
		"server":         server,
		"project":        project,
		"metadata":       merged(map[string]any{"labels": map[string]any{}, "annotations": map[string]any{}}, metadata),
	}
}
