package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/input/validate"
	"github.com/berth/berth/internal/kinds"
)

// The limits on input. docs/input.md lists them for users.
const (
	mebibyte = 1 << 20

	// The largest supported cluster is some 300 MB as JSON, and a few times
	// that with managed fields and indentation.
	maxClusterBytes  = 4096 * mebibyte
	maxManifestBytes = 64 * mebibyte
	// The API server takes requests of up to 3 MiB.
	maxObjectBytes = 8 * mebibyte
	// The YAML parser takes about 200 bytes for each value, so this bounds its memory.
	maxObjectValues = 500_000
	maxObjects      = 1_000_000
	maxDepth        = 200

	// Aliases may add aliasAllowance, plus aliasRatio times the document's own size.
	aliasAllowance = 256 << 10
	aliasRatio     = 50
	maxAliasBytes  = 16 * mebibyte // in all of a file
	// A value counts for this much beside its text.
	bytesPerValue = 4

	// Kubernetes supports 150,000 pods in a cluster.
	maxReplicas     = 150_000
	maxSelectorSize = 10_000
)

func (r Role) maxBytes() int64 {
	if r == Cluster {
		return maxClusterBytes
	}
	return maxManifestBytes
}

func objectTooLarge(line int) *Error {
	return errorAt(line, "this document is larger than %d MiB, which is the limit for one object", maxObjectBytes/mebibyte)
}

// checkSize estimates the values of a piece from the marks that part them.
func checkSize(p piece) *Error {
	values := 0
	for _, mark := range []string{",", "\n", "[", "{", "- - "} {
		values += bytes.Count(p.text, []byte(mark))
	}
	switch {
	case len(p.text) > maxObjectBytes:
		return objectTooLarge(p.line)
	case values > maxObjectValues:
		return errorAt(p.line, "this document has more than %d values, which is the limit for one object", maxObjectValues)
	}
	return nil
}

// checkLimits refuses an object whose check would not end in good time.
func checkLimits(value runtime.Object) (problems []validate.Problem) {
	w, _ := kinds.Read(value)
	switch v := value.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		w.Replicas, w.ReplicasField = int(*v.Spec.MinReplicas), "spec.minReplicas"
	case *policyv1.PodDisruptionBudget:
		w.Selector = v.Spec.Selector
	}
	if w.Replicas > maxReplicas {
		message := fmt.Sprintf("%s: %d is above berth's limit of %d pods", w.ReplicasField, w.Replicas, maxReplicas)
		problems = append(problems, validate.Problem{Field: w.ReplicasField, Message: message})
	}
	size, where := selectorSize(w.Selector), "spec.selector"
	if w.Spec != nil {
		size, where = size+podSelectorsSize(w.Spec), w.SpecField()
	}
	if size > maxSelectorSize {
		const words = "%s has selectors of %d keys and values, above berth's limit of %d"
		problems = append(problems, validate.Problem{Field: where, Message: fmt.Sprintf(words, where, size, maxSelectorSize)})
	}
	return problems
}

func selectorSize(s *metav1.LabelSelector) int {
	if s == nil {
		return 0
	}
	size := len(s.MatchLabels)
	for _, e := range s.MatchExpressions {
		size += 1 + len(e.Values)
	}
	return size
}

func podSelectorsSize(pod *corev1.PodSpec) int {
	size := len(pod.NodeSelector) + len(pod.Tolerations)
	for _, c := range pod.TopologySpreadConstraints {
		size += 1 + len(c.MatchLabelKeys) + selectorSize(c.LabelSelector)
	}
	if pod.Affinity == nil {
		return size
	}
	if node := pod.Affinity.NodeAffinity; node != nil {
		if required := node.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			for _, term := range required.NodeSelectorTerms {
				size += nodeTermSize(term)
			}
		}
		for _, term := range node.PreferredDuringSchedulingIgnoredDuringExecution {
			size += nodeTermSize(term.Preference)
		}
	}
	for _, rules := range []*corev1.PodAffinity{pod.Affinity.PodAffinity,
		(*corev1.PodAffinity)(pod.Affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		for _, term := range rules.RequiredDuringSchedulingIgnoredDuringExecution {
			size += podTermSize(term)
		}
		for _, term := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			size += podTermSize(term.PodAffinityTerm)
		}
	}
	return size
}

func nodeTermSize(term corev1.NodeSelectorTerm) int {
	size := 1 + len(term.MatchFields)
	for _, e := range term.MatchExpressions {
		size += 1 + len(e.Values)
	}
	return size
}

func podTermSize(term corev1.PodAffinityTerm) int {
	return 1 + len(term.Namespaces) + len(term.MatchLabelKeys) + len(term.MismatchLabelKeys) +
		selectorSize(term.LabelSelector) + selectorSize(term.NamespaceSelector)
}

var errQuantityRange = errors.New("the quantity is out of range")

// decodeQuantity refuses a huge exponent, on which the arithmetic of quantities would not end.
func decodeQuantity(text []byte, into *resource.Quantity) error {
	const mostBytes, mostExponentDigits = 64, 2
	number := strings.Trim(string(text), `" `)
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if len(number) > mostBytes || len(strings.TrimLeft(exponent, "+-0")) > mostExponentDigits {
		return errQuantityRange
	}
	return into.UnmarshalJSON(text)
}
