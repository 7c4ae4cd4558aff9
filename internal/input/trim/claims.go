package trim

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
)

// claimDigests has a digest of the dropped annotations for each claim template, as those cannot be changed.
const claimDigests evidence = "evidence.berth.dev/claim-templates"

// ChangedClaim returns the index of the first claim template whose dropped annotations differ between
// a trimmed object and its manifest. It reports false if none is known to.
func ChangedClaim(live, next runtime.Object) (int, bool) {
	was, is := strings.Fields(claimDigests.of(live)), strings.Fields(claimDigests.of(next))
	if workload, _ := kinds.Read(next); len(is) == 0 {
		is, _ = digestsOfClaims(workload.Claims)
	}
	for i := range min(len(was), len(is)) {
		if was[i] != is[i] {
			return i, true
		}
	}
	return 0, false
}

func noteClaims(object metav1.Object, workload *kinds.Workload) {
	// The API server always sets dnsPolicy. Without it this may be an older snapshot, which has lost the annotations.
	if digests, hides := digestsOfClaims(workload.Claims); hides || workload.Spec.DNSPolicy != "" {
		claimDigests.note(object, strings.Join(digests, " "))
	}
}

func digestsOfClaims(claims []corev1.PersistentVolumeClaim) (digests []string, hides bool) {
	for i := range claims {
		digest := digestOfHidden(&corev1.PodTemplateSpec{ObjectMeta: claims[i].ObjectMeta})
		digests, hides = append(digests, cmp.Or(digest, nothingHidden)), hides || digest != ""
	}
	return digests, hides
}
