package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
)

// ClaimChange is a claim that a release makes or enlarges.
type ClaimChange struct {
	// Object states Claim at Path, which is empty or ends in a dot.
	Object *manifest.Object
	Path   string
	Claim  *corev1.PersistentVolumeClaim
	// Old is nil for a new claim.
	Old *corev1.PersistentVolumeClaim
}

// Grows reports whether the claim exists, and asks for more.
func (c ClaimChange) Grows() bool { return c.Old != nil && sizeOf(c.Claim) > sizeOf(c.Old) }

// added returns what the change adds to a quota. Only its entries on storage are of use.
func (c ClaimChange) added(view *cluster.View, quota *corev1.ResourceQuota) Charge {
	if c.Old == nil {
		return ChargeOf(view, quota, c.Claim)
	}
	return chargeAt(view, quota, c.Old, sizeOf(c.Claim)-sizeOf(c.Old))
}

// Held gives what is taken of a quota before the manifests are applied. The result is not to be changed.
type Held func(quota *manifest.Object) Charge

// storageLimit is an entry of a quota on storage.
type storageLimit struct {
	fact.Fact
	quota *corev1.ResourceQuota
	name  corev1.ResourceName
	room  int64
}

func storageLimits(view *cluster.View, namespace string, held Held) (limits []storageLimit) {
	for quota, object := range cluster.Each[*corev1.ResourceQuota](view, "ResourceQuota", namespace) {
		used := held(object)
		q := NewQuota(object, used, nil)
		for _, name := range q.names {
			if strings.HasSuffix(string(name), string(corev1.ResourceRequestsStorage)) {
				says := fact.Saying(q.describe(name, used[name]))
				entry := fact.Fact{Object: object, Field: fact.Entry("spec.hard", string(name)), Says: says}
				limits = append(limits, storageLimit{entry, quota, name, q.Room[name]})
			}
		}
	}
	return limits
}

// Contest is a quota on storage that has room for each of several claims, and not for all. Some of them grow.
type Contest struct {
	// Refusals has the objects that some order refuses.
	Refusals map[manifest.Ref]*Refusal
	room     int64
	added    map[manifest.Ref]int64
}

// Dooms reports whether every order refuses one of these objects.
func (c Contest) Dooms(refs []manifest.Ref) bool {
	var total int64
	for _, ref := range refs {
		total += c.added[ref]
	}
	return total > c.room
}

// Contests holds the changes to a namespace's claims to its quotas together.
func Contests(view *cluster.View, namespace string, changes []ClaimChange, held Held) (contests []Contest) {
	for _, limit := range storageLimits(view, namespace, held) {
		sizes := make([]int64, len(changes))
		for i, change := range changes {
			sizes[i] = change.added(view, limit.quota)[limit.name]
		}
		why := fmt.Sprintf("would together exceed the %s of quota %s", limit.name, limit.quota.Name)
		if contest := newContest(changes, sizes, limit.room, why, limit.Fact); len(contest.Refusals) > 0 {
			contests = append(contests, contest)
		}
	}
	return contests
}

func newContest(changes []ClaimChange, sizes []int64, room int64, why string, limit fact.Fact) Contest {
	contest := Contest{Refusals: map[manifest.Ref]*Refusal{}, room: room, added: map[manifest.Ref]int64{}}
	var grown, made int64
	for i, change := range changes {
		switch {
		case change.Old == nil:
			made += sizes[i]
		case sizes[i] > 0 && sizes[i] <= room:
			grown += sizes[i]
		}
	}
	if grown == 0 || grown+made <= room {
		return contest
	}
	loses := map[int64]bool{}
	for i, change := range changes {
		size := sizes[i]
		// A simulation finds what becomes of new claims that are too many by themselves.
		if size <= 0 || size > room || change.Old == nil && made > room {
			continue
		}
		if _, known := loses[size]; !known {
			loses[size] = mayLose(size, slices.Delete(slices.Clone(sizes), i, i+1), room)
		}
		if contest.added[change.Object.Ref] += size; loses[size] {
			contest.Refusals[change.Object.Ref] = change.refusal(why, limit)
		}
	}
	return contest
}

func (c ClaimChange) refusal(why string, limit fact.Fact) *Refusal {
	size, verb := cluster.Amount{Name: corev1.ResourceStorage, Value: sizeOf(c.Claim)}, "asks for "
	if c.Old != nil {
		verb = "grows to "
	}
	own := fact.Fact{Object: c.Object, Field: c.Path + claimSizeField, Says: fact.Saying(verb + size.String())}
	return &Refusal{
		Reason:    fmt.Sprintf("claim %s and the others that are new or grow %s", c.Claim.Name, why),
		Causes:    []fact.Fact{own, limit},
		Contested: true,
	}
}

// mayLose reports whether some of the others fit, and leave less than a size. With too many sums it says that they do.
func mayLose(size int64, others []int64, room int64) bool {
	const mostSums = 4096
	sums := map[int64]bool{0: true}
	for _, other := range others {
		for _, sum := range slices.Collect(maps.Keys(sums)) {
			if sum += other; other <= 0 || sum > room {
				continue
			}
			if sums[sum] = true; sum+size > room || len(sums) > mostSums {
				return true
			}
		}
	}
	return false
}
