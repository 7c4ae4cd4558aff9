package provision

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// roundRobin picks count of n sorted places for a claim, as indexes; count is at most n.
//
// The claims of a StatefulSet are named <template>-<set>-<ordinal>. Hashing
// only the last word of the set's name sends the claims of one pod to one
// place, and adding the ordinal sends the next pod's to the next. The unsigned
// 32-bit arithmetic is that of Kubernetes' own provisioners, so that a set
// keeps its pattern when its driver moves to this package.
func roundRobin(claimName string, n, count int) []int {
	hashed, ordinal := splitOrdinal(claimName)
	hash := fnv.New32()
	hash.Write([]byte(hashed))
	first := hash.Sum32() + ordinal*uint32(count)

	picks := make([]int, count)
	taken := make([]bool, n)
	for i := range picks {
		pick := int((first + uint32(i)) % uint32(n))
		for taken[pick] { // only where the sum wraps around
			pick = (pick + 1) % n
		}
		picks[i], taken[pick] = pick, true
	}
	return picks
}

func splitOrdinal(claimName string) (hashed string, ordinal uint32) {
	words := strings.Split(claimName, "-")
	number, err := strconv.ParseUint(words[len(words)-1], 10, 32)
	if len(words) < 2 || err != nil {
		return claimName, 0
	}
	return words[len(words)-2], uint32(number)
}
