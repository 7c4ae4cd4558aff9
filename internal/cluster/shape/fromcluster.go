package shape

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	nodepool "github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/input/manifest"
)

// file is a shape file as it is written.
type file struct {
	APIVersion        string            `yaml:"apiVersion"`
	Kind              string            `yaml:"kind"`
	Metadata          map[string]string `yaml:"metadata"`
	KubernetesVersion string            `yaml:"kubernetesVersion,omitempty"`
	OpenShift         map[string]string `yaml:"openShift,omitempty"`
	Pools             []poolEntry       `yaml:"pools"`
	AbsentLabels      []string          `yaml:"absentLabels,omitempty,flow"`
	StorageClasses    *[]classEntry     `yaml:"storageClasses,omitempty"`
}

type poolEntry struct {
	Name        string            `yaml:"name"`
	Count       int               `yaml:"count"`
	Max         int               `yaml:"max,omitempty"`
	Zones       []string          `yaml:"zones,omitempty,flow"`
	Size        map[string]string `yaml:"size,omitempty,flow"`
	AttachLimit *int32            `yaml:"attachLimit,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Taints      []taintEntry      `yaml:"taints,omitempty"`
}

type taintEntry struct {
	Key    string             `yaml:"key"`
	Value  string             `yaml:"value,omitempty"`
	Effect corev1.TaintEffect `yaml:"effect"`
}

// mostGrowth is how far a pool with no limit of its own may grow in the file.
const mostGrowth = 100

// FromCluster boils a cluster down to a shape file: its pools and classes, and no workloads.
func FromCluster(source inventory.Cluster) ([]byte, error) {
	c := cluster.New(source)
	var nodes []*corev1.Node
	for n := range c.Registered().All() {
		nodes = append(nodes, c.Nodes[n].Object.Value.(*corev1.Node))
	}
	if len(nodes) == 0 {
		return nil, errors.New("no node of " + c.Name + " is known, so it has no shape")
	}
	f := file{
		APIVersion: apiVersion, Kind: Kind, Metadata: map[string]string{"name": asName(c.Name, "cluster")},
		OpenShift: openShiftOf(c), AbsentLabels: []string{anyLabel},
	}
	if c.Minor > 0 {
		f.KubernetesVersion = fmt.Sprintf("1.%d", c.Minor)
	}
	f.addPools(c, nodes)
	if !c.CouldNotRead("StorageClass") {
		f.StorageClasses = new(classesOf(c, f.Pools))
	}
	text := bytes.NewBufferString("# Each size is a node's allocatable, less its DaemonSet and static pods.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(f); err != nil {
		return nil, err
	}
	// A cluster can be beyond a shape file's limits.
	if _, err := parseFile(f.Metadata["name"], text.Bytes()); err != nil {
		return nil, fmt.Errorf("%s does not fit a shape file: %w", c.Name, err)
	}
	return text.Bytes(), nil
}

func (f *file) addPools(c *cluster.Cluster, nodes []*corev1.Node) {
	looks, growth := nodepool.LooksOf(nodes), maxNodes-len(nodes)
	grown := map[int]bool{}
	for _, p := range nodepool.Alike(nodes) {
		entry := poolEntry{
			Labels: looks.Labels(p.Nodes[0]), Size: sizeOf(c, p.Nodes), AttachLimit: attachLimitOf(c, p.Nodes),
		}
		if len(entry.Labels) > maxEntries {
			// What is left out may then be assumed.
			f.AbsentLabels = nil
			for _, key := range slices.Sorted(maps.Keys(entry.Labels))[maxEntries:] {
				delete(entry.Labels, key)
			}
		}
		for _, taint := range nodepool.LastingTaints(p.Nodes[0]) {
			entry.Taints = append(entry.Taints, taintEntry{taint.Key, taint.Value, taint.Effect})
		}
		for _, part := range dealt(p.Nodes) {
			entry.Name, entry.Count, entry.Zones, entry.Max = f.freeName(p.Name), part.count, part.zones, 0
			grows := func(pool inventory.Pool) bool {
				return len(pool.Kinds) > 0 && nodepool.NameOf(pool.Kinds[0].Node) == nodepool.NameOf(p.Nodes[0]) &&
					(nodepool.NameOf(p.Nodes[0]) != "" || looks.Key(pool.Kinds[0].Node) == looks.Key(p.Nodes[0]))
			}
			if i := slices.IndexFunc(c.Pools, grows); i >= 0 && !grown[i] && growth > 0 {
				room := min(c.Pools[i].Room, mostGrowth, growth)
				grown[i], entry.Max, growth = true, entry.Count+room, growth-room
			}
			f.Pools = append(f.Pools, entry)
		}
	}
}

// deal is a number of nodes, dealt over some zones in turn.
type deal struct {
	count int
	zones []string
}

// dealt gives the fewest deals that put as many nodes in each zone as there are.
func dealt(nodes []*corev1.Node) []deal {
	left := map[string]int{}
	for _, n := range nodes {
		left[cmp.Or(n.Labels[corev1.LabelTopologyZone], n.Labels[corev1.LabelFailureDomainBetaZone])]++
	}
	var deals []deal
	if left[""] > 0 {
		deals = append(deals, deal{count: left[""]})
		delete(left, "")
	}
	for len(left) > 0 {
		d := deal{zones: slices.SortedFunc(maps.Keys(left), func(a, b string) int {
			return cmp.Or(cmp.Compare(left[b], left[a]), cmp.Compare(a, b))
		})}
		fewest := left[d.zones[len(d.zones)-1]]
		for _, zone := range d.zones {
			taken := min(left[zone], fewest+1)
			d.count += taken
			if left[zone] -= taken; left[zone] == 0 {
				delete(left, zone)
			}
		}
		deals = append(deals, d)
	}
	return deals
}

func (f *file) freeName(wanted string) string {
	stem := asName(wanted, "nodes")
	name := stem
	for i := 2; slices.ContainsFunc(f.Pools, func(p poolEntry) bool { return p.Name == name }); i++ {
		name = fmt.Sprintf("%s-%d", stem, i)
	}
	return name
}

// asName makes a DNS label of the end of a name, such as an ARN, with room for a number.
func asName(text, otherwise string) string {
	name := strings.Join(words(text), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxPoolName-len("-500"))], "-"), otherwise)
}

// sizeOf gives the least that any of the nodes has for workloads.
func sizeOf(c *cluster.Cluster, nodes []*corev1.Node) map[string]string {
	size := map[string]string{}
	for name, has := range nodes[0].Status.Allocatable {
		if has.IsZero() || !isExtended(name) && !slices.Contains(standardResources, string(name)) {
			continue
		}
		least := c.Nodes[c.NodeNamed(nodes[0].Name)].Allocatable.Of(name)
		for _, n := range nodes {
			least = min(least, max(c.Nodes[c.NodeNamed(n.Name)].RoomWhenEmpty(name), 0))
		}
		if most := plenty(name); has.Cmp(most) < 0 {
			size[string(name)] = quantityOf(name, least)
		}
	}
	return size
}

func quantityOf(name corev1.ResourceName, amount int64) string {
	switch {
	case name == corev1.ResourceCPU:
		return fmt.Sprintf("%dm", amount)
	case amount >= 1<<20:
		return fmt.Sprintf("%dMi", amount>>20)
	}
	return fmt.Sprint(amount)
}

func attachLimitOf(c *cluster.Cluster, nodes []*corev1.Node) (least *int32) {
	for _, n := range nodes {
		for _, d := range driversOf(c.Nodes[c.NodeNamed(n.Name)]) {
			if d.Allocatable != nil && d.Allocatable.Count != nil && (least == nil || *d.Allocatable.Count < *least) {
				least = new(min(*d.Allocatable.Count, maxAttachLimit))
			}
		}
	}
	return least
}

func driversOf(n *cluster.Node) []storagev1.CSINodeDriver {
	if n.CSINode == nil {
		return nil
	}
	return n.CSINode.Spec.Drivers
}

func openShiftOf(c *cluster.Cluster) map[string]string {
	o := c.Existing(manifest.Ref{Kind: "Infrastructure", Namespace: metav1.NamespaceNone, Name: "cluster"})
	if o == nil {
		return nil
	}
	topology := map[string]string{}
	for _, field := range []string{"controlPlaneTopology", "infrastructureTopology"} {
		if value, ok := o.Value.(*unstructured.Unstructured); ok {
			if text, _, _ := unstructured.NestedString(value.Object, "status", field); text != "" {
				topology[field] = text
			}
		}
	}
	return topology
}
