package repair

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// root is one trouble of a running cluster, with the findings that come from it.
type root struct {
	// key tells it from the cluster's other roots.
	key, message string
	// pool is set where more nodes are the remedy.
	pool     *pool
	searches []*search
}

// pattern is a root that is known by its findings' effects and causes.
type pattern struct {
	key, message string
	matches      func(subject) bool
}

// subject is a finding with its workload.
type subject struct {
	trouble
	*surveyor
	own *control.Workload
}

// surveyor is the cluster as it is, from which roots are read.
type surveyor struct {
	*control.Catalog
	zoneLabel string
	drivers   locality.Drivers
}

// The keys of the patterns that have a remedy of their own.
const (
	zonalVolumes = "zonal-volumes"
	tooFewNodes  = "pool"
)

// patterns are tried in order.
var patterns = []pattern{
	{zonalVolumes, "too many of a workload's volumes are in one zone, and their pods cannot follow when it is lost",
		func(s subject) bool {
			lostAtOnce := s.Effect != report.Pending && s.Effect != report.Rejected
			return s.losesZone() && (s.blamesStorage() || lostAtOnce) && len(s.zonalPods(s.own)) > 1
		}},
	{"together", "all the replicas of a workload run on one node or in one zone, as no rule keeps them apart",
		func(s subject) bool { return s.Effect == report.Outage }},
	{"below-need", "too many of a workload's pods can be down at once for it to serve",
		func(s subject) bool { return s.Effect == report.Unavailable }},
	{"spread-counts-lost-domain", "a required spread still counts a lost or drained domain, so replacements find no node",
		func(s subject) bool { return s.blames("", "nodeTaintsPolicy") }},
	{tooFewNodes, "", subject.lacksNodes},
	{"local-volumes", "a volume that only one node can reach keeps its pod from moving",
		func(s subject) bool { return s.displaced() && s.blamesStorage() && s.onOneNode(s.own) }},
	{"budgets", "a PodDisruptionBudget refuses an eviction, so a drain never ends",
		func(s subject) bool { return s.Effect == report.Blocked && s.blames("PodDisruptionBudget", "") }},
	{"surge", "a rollout needs a place for a new pod before an old one stops, and there is none",
		func(s subject) bool { return s.blames("", "strategy") || s.blames("", "updateStrategy") }},
}

func (t trouble) displaced() bool {
	return t.phase().Displaces()
}

// lacksNodes reports whether more nodes like those that the workload uses would give its pods a place.
func (s subject) lacksNodes() bool {
	waits := s.Effect == report.Pending || s.Effect == report.Blocked
	// No node brings back a volume. But a single pod that is lost with its own is more than a note
	// only if it would find no place without it either.
	lostVolumes := s.losesZone() && s.blamesStorage() && s.own.Latest().Replicas > 1
	if !waits || !s.own.Moves() || s.onOneNode(s.own) || lostVolumes {
		return false
	}
	ruledOut := s.blamesStorage() || s.blames("", "podAntiAffinity") || s.blames("", "maxSkew")
	return (s.blames("Node", "allocatable") || s.displaced() && ruledOut) && s.fitsEmptyNode(s.own)
}

// gather sorts the findings on one cluster by their roots.
func (at *surveyor) gather(searches []*search) []*root {
	var roots []*root
	byKey := map[string]*root{}
	for _, s := range searches {
		found := at.rootOf(subject{s.goal, at, at.Workload(s.goal.workload)})
		if byKey[found.key] == nil {
			byKey[found.key], roots = found, append(roots, found)
		}
		byKey[found.key].searches = append(byKey[found.key].searches, s)
	}
	for _, r := range roots {
		if r.pool != nil {
			r.pool.survey(at, r.searches)
			r.key, r.message = tooFewNodes+" "+r.pool.name, r.pool.describe(r.searches)
		}
	}
	return roots
}

func (at *surveyor) rootOf(s subject) *root {
	for _, p := range patterns {
		switch {
		case s.own == nil || !p.matches(s):
		case p.key == tooFewNodes:
			nodes := at.nodesFor(s.own)
			return &root{key: fmt.Sprint(p.key, nodes.Digest()), pool: &pool{set: nodes}}
		default:
			return &root{key: p.key, message: p.message}
		}
	}
	// Otherwise findings have one root if they blame the same other objects, and the same fields of their own.
	var parts, blamed []string
	for _, c := range s.causes {
		own := c.object == s.workload
		field := "its definition"
		if len(c.field) > 0 {
			field = c.field.name()
		}
		if !own {
			field = strings.TrimPrefix(field+" of ", "its definition of ") + nameOf(c.object)
			parts = append(parts, c.object.Namespace)
		}
		if !slices.Contains(blamed, field) {
			blamed = append(blamed, field)
		}
	}
	message := effect.Named(s.Effect).OfMany()
	if len(blamed) > 0 {
		message += ", because of " + fact.List(blamed)
	} else {
		message += ", and berth was stopped before it found why"
	}
	return &root{key: strings.Join(slices.Concat([]string{string(s.Effect)}, parts, blamed), " "), message: message}
}

// name is the last key of a path that is no index.
func (p path) name() string {
	for _, key := range slices.Backward(p) {
		if strings.Trim(key, "0123456789") != "" {
			return key
		}
	}
	return ""
}

func (f *finder) zoneLabel() string { return cmp.Or(f.request.ZoneLabel, corev1.LabelTopologyZone) }

// publish words a root once its findings have their fixes, and marks them as its own.
func (r *root) publish(cluster string) report.Root {
	sum := sha256.Sum256([]byte(cluster + "\x00" + r.key))
	out := report.Root{
		ID: hex.EncodeToString(sum[:4]), Cluster: cluster, Severity: report.Warning, Message: r.message,
		Findings: len(r.searches),
	}
	uses := map[string]int{}
	for _, s := range r.searches {
		s.goal.Root, out.Workloads = out.ID, append(out.Workloads, s.goal.workload.String())
		if s.goal.Severity == report.Error {
			out.Severity = report.Error
		}
		if len(s.found) == 0 {
			continue
		}
		out.Fixed++
		gist := s.found[0].plan.gist()
		if uses[gist]++; uses[gist] > uses[out.Remedy] {
			out.Remedy = gist
		}
	}
	out.Clears, out.Exhaustive = uses[out.Remedy], out.Fixed > 0
	for _, s := range r.searches {
		if len(s.found) > 0 && s.found[0].plan.gist() == out.Remedy {
			out.After, out.Exhaustive = cmp.Or(out.After, s.found[0].after), out.Exhaustive && len(s.found[0].sampled) == 0
		}
	}
	out.Workloads = slices.Compact(slices.Sorted(slices.Values(out.Workloads)))
	return out
}

func worstRootFirst(a, b report.Root) int {
	return cmp.Or(gravestFirst(a.Severity, b.Severity), len(b.Workloads)-len(a.Workloads), b.Findings-a.Findings)
}
