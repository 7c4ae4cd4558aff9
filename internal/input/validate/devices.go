package validate

import (
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/dynamic-resource-allocation/cel"
)

func (v *validator) deviceClaim(claim *resourcev1.DeviceClaim, path *field.Path) {
	var names []string
	for i, request := range claim.Requests {
		if (request.Exactly != nil) == (len(request.FirstAvailable) > 0) {
			v.forbid(path.Child("requests").Index(i), "needs one of exactly and firstAvailable")
		}
		names = append(names, request.Name)
		for _, option := range request.FirstAvailable {
			names = append(names, request.Name+"/"+option.Name)
		}
	}
	known := func(requests []string, parent *field.Path) {
		for i, name := range requests {
			if !slices.Contains(names, name) {
				v.invalid(parent.Child("requests").Index(i), name, "is not one of the claim's requests")
			}
		}
	}
	for i, constraint := range claim.Constraints {
		known(constraint.Requests, path.Child("constraints").Index(i))
	}
	for i, config := range claim.Config {
		known(config.Requests, path.Child("config").Index(i))
	}
}

func (v *validator) deviceCount(mode resourcev1.DeviceAllocationMode, count int64, parent *field.Path) {
	if mode == resourcev1.DeviceAllocationModeAll && count != 0 {
		v.forbid(parent.Child("count"), "may not be given with allocationMode: All")
	}
}

// deviceExpression takes what any modelled version compiles.
func deviceExpression(expression string) []string {
	compiler := cel.GetCompiler(cel.Features{EnableConsumableCapacity: true})
	err := compiler.CompileCELExpression(expression, cel.Options{DisableCostEstimation: true}).Error
	if err == nil {
		return nil
	}
	first, _, _ := strings.Cut(err.Detail, "\n")
	return []string{first}
}
