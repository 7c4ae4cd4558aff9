package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// run is one request on its way to a report.
type run struct {
	Request
	model *Model
	// now is the cluster with the manifests applied.
	now      *search.Explorer
	refusals *control.Refusals
	// subjects are the workloads that were asked about.
	subjects []manifest.Ref
	// questions has the scenarios that were asked for, in order, with their targets and no workload.
	questions []search.Question
	upgrade   []upgradeWave
	// waiting holds workloads outside those being judged whose deploy needs a new node.
	waiting []manifest.Ref
	// assumptions are those that the run has come to make.
	assumptions []string
	// unsettled names the neighbours for which harm was neither seen nor ruled out.
	unsettled  []string
	largeZones func() []string
	// reasoned is nil unless causes are worked out ahead.
	reasoned *cluster.Memo[reasoningKey, reasoned]

	// These clusters have spare nodes, and are made only if they are needed.
	upgraded, grown, grownAndUpgraded func() *search.Explorer
}

func (m *Model) newRun(request Request) (*run, error) {
	request.ZoneLabel = cmp.Or(request.ZoneLabel, corev1.LabelTopologyZone)
	for _, object := range slices.Concat(request.From, request.Apply) {
		if object.Kind == "Node" || object.Kind == "CSINode" {
			at := object.Locate("kind")
			return nil, &manifest.Error{
				File:  at.File,
				Line:  at.Line,
				Cause: object.String() + " describes a cluster and is no manifest: pass its file with --cluster",
			}
		}
	}
	r := &run{Request: request, model: m}
	catalog := request.catalog(m.cluster)
	switch {
	case len(request.Only) > 0:
		r.subjects = slices.DeleteFunc(
			slices.Clone(request.Only),
			func(ref manifest.Ref) bool { return catalog.Workload(ref) == nil },
		)
	case request.Apply != nil:
		r.subjects = catalog.Applied()
	default:
		r.subjects = slices.DeleteFunc(
			catalog.Existing(),
			func(ref manifest.Ref) bool { return request.Namespace != "" && ref.Namespace != request.Namespace },
		)
	}
	work.InParallel(len(r.subjects), func(i int) { catalog.Workload(r.subjects[i]) })
	r.subjects = slices.DeleteFunc(r.subjects, func(ref manifest.Ref) bool { return catalog.Workload(ref) == nil })
	r.refusals = catalog.Refusals(request.From, request.Apply)
	r.now = r.explorer(catalog, search.Options{})
	if err := r.chooseScenarios(); err != nil {
		return nil, err
	}
	r.largeZones = sync.OnceValue(r.findLargeZones)
	r.upgraded = sync.OnceValue(func() *search.Explorer { return r.withSpares(true, false) })
	r.grown = sync.OnceValue(func() *search.Explorer { return r.withSpares(false, true) })
	r.grownAndUpgraded = sync.OnceValue(func() *search.Explorer { return r.withSpares(true, true) })
	return r, nil
}

func (r *run) explorer(catalog *control.Catalog, options search.Options) *search.Explorer {
	options.Drivers, options.ZoneLabel, options.MaxStates = r.model.drivers, r.ZoneLabel, r.MaxStates
	options.Unreduced, options.Crowded, options.Meter = r.Unreduced, r.Crowded, r.Meter
	options.Statements, options.Judges = r.Needs, r.Judges
	return search.New(catalog, r.subjects, options)
}

// An autoscaler is taken to add at most this many nodes of one kind.
const mostNewNodes = 128

func (r *run) withSpares(upgrades, grows bool) *search.Explorer {
	var spares []cluster.Spare
	if upgrades {
		spares = r.upgradeSpares()
	}
	if grows {
		spares = append(spares, r.now.Catalog.Spares(mostNewNodes)...)
	}
	c := r.now.Catalog.WithNewNodes(spares)
	options := search.Options{Grows: grows}
	if upgrades {
		options.Waves = r.waves(c)
	}
	return r.explorer(r.catalog(c), options)
}

// explorerFor returns the explorer that plays a scenario.
func (r *run) explorerFor(s *scenario.Scenario, grows bool) *search.Explorer {
	switch upgrades := s.Upgrades(); {
	case upgrades && grows:
		return r.grownAndUpgraded()
	case upgrades:
		return r.upgraded()
	case grows:
		return r.grown()
	}
	return r.now
}

func (r *run) report(ctx context.Context) *report.Report {
	out := report.New()
	own := r.judgeAll(ctx, r.subjects)
	others := r.bystanders(ctx, own)
	r.explain(ctx, own, true)
	r.explain(ctx, others, false)
	var unfinished []string
	for _, v := range slices.Concat(own, others) {
		r.assumptions = append(r.assumptions, v.assumptions...)
		out.Results, out.Advice = append(out.Results, v.results...), append(out.Advice, v.advice...)
		if v.unfinished {
			unfinished = append(unfinished, v.ref.String())
		}
	}
	out.Clusters = append(out.Clusters, r.describeCluster())
	out.Results = append(out.Results, r.customResources()...)
	out.Results = append(out.Results, r.refusedObjects()...)
	if len(unfinished) > 0 {
		out.Incomplete = append(out.Incomplete, fmt.Sprintf("%s on %s (%s): %v",
			fact.Count(len(unfinished), "workload"), r.model.cluster.Name, fact.List(unfinished), context.Cause(ctx)))
	} else if ctx.Err() != nil {
		out.Incomplete = append(out.Incomplete,
			fmt.Sprintf("the deeper search and the causes on %s: %v", r.model.cluster.Name, context.Cause(ctx)))
	}
	if unread := r.unread(); len(unread) > 0 {
		out.Incomplete = append(
			out.Incomplete,
			fmt.Sprintf("what depends on %s, which could not be read from %s", strings.Join(unread, ", "), r.model.cluster.Name),
		)
	}
	return out
}

func (r *run) describeCluster() report.Cluster {
	c := r.model.cluster
	described := report.Cluster{
		Name:        c.Name,
		Nodes:       c.Registered().Len(),
		Assumptions: append([]string{}, c.Assumptions...),
		Unsettled:   r.unsettled,
	}
	slices.Sort(r.assumptions)
	described.Assumptions = append(described.Assumptions, slices.Compact(r.assumptions)...)
	if r.VerdictsOnly {
		return described
	}
	described.Assumptions = append(described.Assumptions, r.assumedNeeds()...)
	if gap := c.VersionGap(); gap != "" {
		described.Assumptions = append(described.Assumptions, gap)
	}
	topology := c.Topology(r.ZoneLabel)
	zones := append(slices.Clip(topology.Values), "")
	for i, names := range c.NamesByDomain(topology) {
		if len(names) > 0 {
			described.Zones = append(described.Zones, report.Zone{Name: zones[i], Nodes: slices.Clip(names)})
		}
	}
	return described
}
