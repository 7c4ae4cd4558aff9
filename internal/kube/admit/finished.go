package admit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// checkContainers applies the API server's rules that a template escapes: those
// for pods alone, and those that only the pod's defaults can break.
func (a *admission) checkContainers() {
	hostPorts := map[corev1.ContainerPort]bool{}
	for i := range a.containers {
		c := &a.containers[i]
		if c.Image != strings.TrimSpace(c.Image) && c.holds(a.facts, "image", "starts or ends with white space") {
			a.refuse("the image of container %s starts or ends with white space", c.Name)
		}
		// Init containers take turns.
		if i <= len(a.spec.InitContainers) {
			clear(hostPorts)
		}
		for _, port := range c.Ports {
			taken := corev1.ContainerPort{HostIP: port.HostIP, HostPort: port.HostPort, Protocol: port.Protocol}
			if hostPorts[taken] {
				a.refuse("it takes host port %d twice", port.HostPort)
			}
			hostPorts[taken] = port.HostPort > 0
		}
	}
}
