package device

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

// source is where a claim's requests are written. Its path ends in a dot.
type source struct {
	object *manifest.Object
	path   string
}

func (r *reader) holds(at source, field string, says func() string) bool {
	return r.facts.Holds(fact.Fact{Object: at.object, Field: at.path + field, Says: says})
}

// compile fills in the API's defaults, and keeps what is in force.
func (r *reader) compile(c *Claim, at source, written *resourceapi.DeviceClaim) {
	var dropped []string
	for i := range written.Requests {
		request := &written.Requests[i]
		if r.compileRequest(c, source{at.object, fmt.Sprintf("%srequests[%d].", at.path, i)}, request) {
			c.devices.Requests = append(c.devices.Requests, *request)
		} else {
			dropped = append(dropped, request.Name)
		}
	}
	for i, constraint := range written.Constraints {
		named := len(constraint.Requests) > 0
		constraint.Requests = slices.DeleteFunc(constraint.Requests, func(name string) bool {
			request, _, _ := strings.Cut(name, "/")
			return slices.Contains(dropped, request)
		})
		field, says := "matchAttribute", "its devices must have the same "+string(ptr.Deref(constraint.MatchAttribute, ""))
		if distinct := constraint.DistinctAttribute; distinct != nil {
			field, says = "distinctAttribute", "its devices must differ in "+string(*distinct)
			if !r.features.ConsumableCapacity {
				r.note("distinctAttribute in %s, which Kubernetes %s heeds only behind a feature gate", c.Name, r.view.Version())
				continue
			}
		}
		if r.holds(at, fmt.Sprintf("constraints[%d].%s", i, field), fact.Saying(says)) &&
			(!named || len(constraint.Requests) > 0) {
			c.devices.Constraints = append(c.devices.Constraints, constraint)
		}
	}
}

// compileRequest reports whether the request is in force. One of several options that is relaxed meets it.
func (r *reader) compileRequest(c *Claim, at source, request *resourceapi.DeviceRequest) bool {
	if exact := request.Exactly; exact != nil {
		option := optionsOf(request)[0]
		inForce := r.compileOption(c, source{at.object, at.path + "exactly."}, &option)
		exact.Selectors, exact.AllocationMode, exact.Count = option.Selectors, option.AllocationMode, option.Count
		exact.Capacity, exact.DerivedAttributes = option.Capacity, nil
		return inForce
	}
	if len(request.FirstAvailable) == 0 {
		r.note("request %s of %s %s, which has neither exactly nor firstAvailable", request.Name, c.Kind, c.Name)
		return false
	}
	inForce := true
	for i := range request.FirstAvailable {
		below := source{at.object, fmt.Sprintf("%sfirstAvailable[%d].", at.path, i)}
		inForce = r.compileOption(c, below, &request.FirstAvailable[i]) && inForce
	}
	return inForce
}

func (r *reader) compileOption(c *Claim, at source, option *resourceapi.DeviceSubRequest) bool {
	r.applyDefaults(c, option)
	name := option.DeviceClassName
	if class, _ := classNamed(r.view, name); class == nil {
		if r.holds(at, "deviceClassName", fact.Saying(missingClassError(name).Error())) {
			c.Problem = "names DeviceClass " + name + ", which does not exist"
		}
		return false
	}
	var kept []resourceapi.DeviceSelector
	for i, selector := range option.Selectors {
		if r.holds(at, fmt.Sprintf("selectors[%d].cel.expression", i), func() string {
			all := fact.Count(r.selected(name, nil).Len(), "device")
			return fmt.Sprintf(
				"selects %d of the %s of class %s",
				r.selected(name, []resourceapi.DeviceSelector{selector}).Len(),
				all,
				name,
			)
		}) {
			kept = append(kept, selector)
		}
	}
	option.Selectors = kept
	if failing := r.members(r.selected(name, kept).failing); len(failing) > 0 {
		r.note(
			"a selector of %s %s gives an error on device %s of ResourceSlice %s, at which the scheduler may give the pod up",
			c.Kind,
			c.Name,
			failing[0].Name,
			failing[0].slice.Name,
		)
	}
	field, says := "deviceClassName", fmt.Sprintf("asks for %s of class %s", fact.Count(int(option.Count), "device"), name)
	switch {
	case option.AllocationMode == resourceapi.DeviceAllocationModeAll:
		field, says = "allocationMode", "asks for all of a node's devices of class "+name
	case option.Count > 1:
		field = "count"
	}
	asks := r.holds(at, field, fact.Saying(says))
	return r.supplied(name) && asks
}

func (r *reader) applyDefaults(c *Claim, option *resourceapi.DeviceSubRequest) {
	option.AllocationMode = cmp.Or(option.AllocationMode, resourceapi.DeviceAllocationModeExactCount)
	if option.AllocationMode == resourceapi.DeviceAllocationModeExactCount {
		option.Count = cmp.Or(option.Count, 1)
	}
	for i := range option.Tolerations {
		option.Tolerations[i].Operator = cmp.Or(option.Tolerations[i].Operator, resourceapi.DeviceTolerationOpEqual)
	}
	if option.Capacity != nil && !r.features.ConsumableCapacity {
		r.note("capacity in %s, which Kubernetes %s heeds only behind a feature gate", c.Name, r.view.Version())
		option.Capacity = nil
	}
	if len(option.DerivedAttributes) > 0 {
		r.note("derivedAttributes in %s, which Kubernetes %s heeds only behind a feature gate", c.Name, r.view.Version())
		option.DerivedAttributes = nil
	}
}

// MostByClass gives the most devices of each class that a claim may get.
func MostByClass(claim *resourceapi.DeviceClaim) map[string]int64 {
	total := map[string]int64{}
	for i := range claim.Requests {
		most := map[string]int64{}
		for _, option := range optionsOf(&claim.Requests[i]) {
			count := cmp.Or(option.Count, 1)
			if option.AllocationMode == resourceapi.DeviceAllocationModeAll {
				count = resourceapi.AllocationResultsMaxSize
			}
			most[option.DeviceClassName] = max(most[option.DeviceClassName], count)
		}
		for class, count := range most {
			total[class] += count
		}
	}
	return total
}

// optionsOf lists the ways in which a request can be met, the preferred first.
func optionsOf(request *resourceapi.DeviceRequest) []resourceapi.DeviceSubRequest {
	if exact := request.Exactly; exact != nil {
		return []resourceapi.DeviceSubRequest{{
			DeviceClassName: exact.DeviceClassName, Selectors: exact.Selectors, AllocationMode: exact.AllocationMode,
			Count: exact.Count, Tolerations: exact.Tolerations, Capacity: exact.Capacity,
			DerivedAttributes: exact.DerivedAttributes,
		}}
	}
	return request.FirstAvailable
}
