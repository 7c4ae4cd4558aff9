package validate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (v *validator) servicePorts(spec *corev1.ServiceSpec, path *field.Path) {
	onNodes := spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
	for i, port := range spec.Ports {
		if port.Name == "" && len(spec.Ports) > 1 {
			v.add(field.Required(path.Index(i).Child("name"), "the Service has several ports"))
		}
		if port.NodePort != 0 && !onNodes && spec.Type != corev1.ServiceTypeExternalName &&
			!isPlaceholder(string(spec.Type)) {
			v.forbid(path.Index(i).Child("nodePort"), "needs the type NodePort or LoadBalancer")
		}
	}
}
