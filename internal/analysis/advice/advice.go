// Package advice remarks on rules that work today and are fragile: on another
// cluster, or at the storage driver. It reads objects and counts; it never searches.
package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// The rules of this package. Users name them to ignore them, so they never change.
const (
	controlPlaneSelector = "control-plane-selector"
	workerSelector       = "worker-selector"
	toleratesArbiter     = "tolerates-arbiter"
	ruleNeedsMore        = "rule-needs-more-nodes"
	budgetNeedsMore      = "budget-needs-more-nodes"
	onlyPreferred        = "only-preferred-anti-affinity"
	zoneParameter        = "zone-parameter"
	immediateZonal       = "immediate-zonal-binding"
	claimsExceedCapacity = "claims-exceed-capacity"
	volumeMatchFields    = "volume-match-fields"
	volumeUnlabelledNode = "volume-on-unlabelled-node"
	budgetSelectsNothing = "budget-selects-no-pod"
	budgetAtMinimum      = "budget-blocks-at-minimum"
	daemonGetsNoPod      = "daemonset-gets-no-pod"
	podWithoutController = "pod-without-controller"
	drainStopsAtEmptyDir = "drain-stops-at-empty-dir"
	unknownFailoverMode  = "unknown-failover-mode"
)

// AwayFromData is the rule that only an audit gives.
const AwayFromData = "pod-away-from-data"

// Rules lists the name of every rule, those that the engine gives included.
func Rules() []string {
	return []string{
		controlPlaneSelector, workerSelector, toleratesArbiter, ruleNeedsMore, budgetNeedsMore, onlyPreferred,
		zoneParameter, immediateZonal, claimsExceedCapacity, volumeMatchFields, volumeUnlabelledNode,
		unknownFailoverMode, AwayFromData, budgetSelectsNothing, budgetAtMinimum, daemonGetsNoPod, podWithoutController,
		drainStopsAtEmptyDir,
		"autoscaler-maximum", "undeclared-dependency", "tolerates-lost-node", "volume-emptied-by-drain",
	}
}

// Shape builds the cluster that a shape stands for, given the manifests.
type Shape func([]*manifest.Object) inventory.Cluster

// Options says what to give advice on.
type Options struct {
	// Manifests is nil for advice on the cluster's own objects.
	Manifests []*manifest.Object
	Drivers   locality.Drivers
	// Shapes are those that hard rules and budgets are held against, where the cluster is a shape.
	Shapes []Shape
}

// For gives the advice, in order of object and rule. The catalog has the manifests laid over
// the cluster. When ctx ends, For returns what it has.
func For(ctx context.Context, catalog *control.Catalog, options Options) []report.Advice {
	a := &adviser{Options: options, catalog: catalog, view: catalog.View}
	var workloads []cluster.Workload
	others := a.Manifests
	if a.Manifests == nil {
		workloads = a.view.Workloads()
		others = slices.Concat(a.view.All("StorageClass"), a.view.All("PersistentVolume"), a.view.All("PodDisruptionBudget"))
	}
	for _, o := range a.Manifests {
		if w, ok := cluster.WorkloadOf(o); ok {
			workloads = append(workloads, w)
			others = append(slices.Clip(others), a.storageOf(w)...)
		}
	}

	for _, w := range workloads {
		if ctx.Err() != nil {
			break
		}
		// Whether a cluster's own workloads would suit another cluster is nobody's question.
		if a.Manifests != nil {
			a.roleSelectors(w)
			a.arbiter(w)
			a.smallerShapes(w)
		}
		a.preferredOnly(w)
		a.capacity(w)
		a.budgetAtMinimum(w)
		a.idleDaemon(w)
		a.barePod(w)
		a.emptyDir(w)
	}
	judged := make(map[*manifest.Object]bool, len(others))
	for _, o := range others {
		if !judged[o] && ctx.Err() == nil {
			judged[o] = true
			a.class(o)
			a.volume(o)
			a.failoverMode(o)
			a.strayBudget(o)
		}
	}
	slices.SortStableFunc(a.advice, func(x, y report.Advice) int {
		return cmp.Or(cmp.Compare(x.Workload, y.Workload), cmp.Compare(x.Rule, y.Rule))
	})
	return a.advice
}

// ForClass gives the advice on one StorageClass. The cluster needs only its
// CSINodes, which tell a zonal driver that is not a well-known one; it may be empty.
func ForClass(source inventory.Cluster, drivers locality.Drivers, class *manifest.Object) []report.Advice {
	a := &adviser{Options: Options{Drivers: drivers}, view: cluster.New(source).Applying(nil)}
	a.class(class)
	a.failoverMode(class)
	return a.advice
}

// ForModes gives only the advice on failover modes, for the cluster's classes and volumes.
func ForModes(objects []*manifest.Object, drivers locality.Drivers) []report.Advice {
	a := &adviser{Options: Options{Drivers: drivers}}
	for _, o := range objects {
		a.failoverMode(o)
	}
	return a.advice
}

type adviser struct {
	Options
	catalog *control.Catalog
	view    *cluster.View
	advice  []report.Advice

	// These are worked out when first needed.
	shapes       []*cluster.View
	zonalDrivers map[string]bool
	capacities   map[string][]*manifest.Object
	unlabelled   *[]*manifest.Object
}

// anywhere gives advice that holds on any cluster, and here advice that depends on this one.
func (a *adviser) anywhere(rule string, o *manifest.Object, message string, causes ...report.Cause) {
	a.advice = append(
		a.advice,
		report.Advice{Rule: rule, Workload: o.String(), Severity: report.Note, Message: message, Causes: causes},
	)
}

func (a *adviser) here(rule string, o *manifest.Object, message string, causes ...report.Cause) {
	a.anywhere(rule, o, message, causes...)
	a.advice[len(a.advice)-1].Cluster = a.view.Name
}

func cause(o *manifest.Object, field, format string, args ...any) report.Cause {
	return explain.Cause(o, field, fmt.Sprintf(format, args...))
}
