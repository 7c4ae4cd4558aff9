package locality_test

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/locality"
)

const (
	driverName   = "localdisk.csi.acstor.io"
	modeKey      = driverName + "/failover-mode"
	currentOwner = driverName + "/selected-node"
	firstOwner   = driverName + "/selected-initial-node"
)

func volume(claim string, mode locality.Mode, first string, changes ...func(*corev1.PersistentVolume)) locality.Volume {
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + claim}}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{
		Driver:           driverName,
		VolumeAttributes: map[string]string{modeKey: string(mode), firstOwner: first},
	}
	for _, change := range changes {
		change(pv)
	}
	return locality.Volume{Claim: claim, PV: pv}
}

func durable(claim, first string, changes ...func(*corev1.PersistentVolume)) locality.Volume {
	return volume(claim, locality.Durability, first, changes...)
}

func available(claim, first string, changes ...func(*corev1.PersistentVolume)) locality.Volume {
	return volume(claim, locality.Availability, first, changes...)
}

func movedTo(node string) func(*corev1.PersistentVolume) {
	return func(pv *corev1.PersistentVolume) { pv.Annotations = map[string]string{currentOwner: node} }
}

func pinnedBy(terms ...corev1.NodeSelectorTerm) func(*corev1.PersistentVolume) {
	return func(pv *corev1.PersistentVolume) {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
}

func ofAnotherDriver(pv *corev1.PersistentVolume) { pv.Spec.CSI.Driver = "ebs.csi.aws.com" }

func notCSI(pv *corev1.PersistentVolume) { pv.Spec.CSI = nil }

func labelIn(key string, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values},
	}}
}
