package manifest

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var (
	podSpecType     = reflect.TypeFor[corev1.PodSpec]()
	quantityType    = reflect.TypeFor[resource.Quantity]()
	intOrStringType = reflect.TypeFor[intstr.IntOrString]()
	timeType        = reflect.TypeFor[metav1.Time]()
	fieldsType      = reflect.TypeFor[metav1.FieldsV1]()
)

// structFields lists the JSON fields of a struct.
type structFields struct {
	names []string
	types map[string]reflect.Type
}

var fieldCache sync.Map // reflect.Type to *structFields

func fieldsOf(t reflect.Type) *structFields {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(*structFields)
	}
	fields := &structFields{types: map[string]reflect.Type{}}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			inner := fieldsOf(f.Type)
			for _, name := range inner.names {
				fields.names, fields.types[name] = append(fields.names, name), inner.types[name]
			}
		case name != "" && name != "-":
			fields.names, fields.types[name] = append(fields.names, name), f.Type
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// placementRules are the fields all of whose content bears on placement.
var placementRules = strings.Fields(`
	affinity nodeAffinity podAffinity podAntiAffinity tolerations topologySpreadConstraints nodeSelector resources
	selector strategy updateStrategy allowedTopologies taints limits scheduling overhead persistentVolumeClaim
`)

// placementFields are those whose loss can change a verdict, placementRules included.
var placementFields = slices.Concat(placementRules, strings.Fields(`
	metadata spec template jobTemplate namespace labels replicas containers initContainers volumes ports nodeName
	priorityClassName runtimeClassName schedulerName schedulingGates resourceClaims preemptionPolicy hostNetwork
	hostPort requests restartPolicy podManagementPolicy parallelism completions suspend
	requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution nodeSelectorTerms
	podAffinityTerm labelSelector matchLabels matchExpressions matchLabelKeys topologyKey maxSkew minDomains
	whenUnsatisfiable nodeTaintsPolicy nodeAffinityPolicy rollingUpdate maxSurge maxUnavailable minAvailable
	unhealthyPodEvictionPolicy minReplicas maxReplicas scaleTargetRef volumeClaimTemplates volumeClaimTemplate
	ephemeral claimName storageClassName accessModes volumeName volumeMode volumeBindingMode provisioner claimRef
	capacity allocatable unschedulable hard scopes scopeSelector globalDefault attachRequired storageCapacity
	topologyKeys drivers
`))

// homeOf returns the path at which a type has a field of this name, or "".
// Of several it takes the one that is fewest steps from the path near.
func homeOf(name string, t reflect.Type, at, near string) string {
	best, least := "", 0
	nearSteps := slices.DeleteFunc(
		Steps(near),
		func(step string) bool { return strings.Trim(step, "0123456789") == "" },
	)
	var visit func(t reflect.Type, path string, depth int)
	visit = func(t reflect.Type, path string, depth int) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			if t.Kind() == reflect.Slice {
				path += "[]"
			}
			t = t.Elem()
		}
		const deepest = 14
		if t.Kind() != reflect.Struct || depth > deepest {
			return
		}
		fields := fieldsOf(t)
		if fields.types[name] != nil {
			steps := Steps(strings.ReplaceAll(path, "[]", ""))
			common := 0
			for common < min(len(steps), len(nearSteps)) && steps[common] == nearSteps[common] {
				common++
			}
			if distance := len(steps) + len(nearSteps) - 2*common; best == "" || distance < least {
				best, least = ChildField(path, name), distance
			}
		}
		for _, child := range fields.names {
			if child != "status" || strings.HasPrefix(near, "status") || name == "capacity" || name == "allocatable" {
				visit(fields.types[child], ChildField(path, child), depth+1)
			}
		}
	}
	visit(t, at, 0)
	return best
}
