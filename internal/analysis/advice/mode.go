package advice

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/locality"
	"github.com/berth/berth/report"
)

// failoverMode is a warning: the driver says nothing, the word cannot be changed later, and data may be lost.
func (a *adviser) failoverMode(o *manifest.Object) {
	var driver, field string
	var attributes map[string]string
	switch value := o.Value.(type) {
	case *storagev1.StorageClass:
		driver, field, attributes = value.Provisioner, "parameters", value.Parameters
	case *corev1.PersistentVolume:
		if value.Spec.CSI != nil {
			driver, field, attributes = value.Spec.CSI.Driver, "spec.csi.volumeAttributes", value.Spec.CSI.VolumeAttributes
		}
	}
	for _, d := range a.Drivers {
		if d.Name != driver {
			continue
		}
		mode := locality.Mode(attributes[d.ModeKey])
		if mode != "" && mode != locality.Durability && mode != locality.Availability {
			meant := cmp.Or(d.DefaultMode, locality.Durability)
			message := fmt.Sprintf("the failover mode %q means nothing, so it counts as %s", mode, meant)
			if meant == locality.Availability {
				message += ": a pod that moves gets an empty volume"
			}
			a.anywhere(unknownFailoverMode, o, message,
				cause(o, fact.Entry(field, d.ModeKey), "is neither durability nor availability"))
			a.advice[len(a.advice)-1].Severity = report.Warning
		}
		return
	}
}
