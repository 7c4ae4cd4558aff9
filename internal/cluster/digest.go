package cluster

// Digest is a 64-bit hash that is the same in every run, so that reports are.
// Digests of the members of an unordered collection are added.
type Digest uint64

// With folds one more value in. It is the finalizer of SplitMix64.
func (d Digest) With(value uint64) Digest {
	x := (uint64(d)*0x9e3779b97f4a7c15 + 0x632be59bd9b4e019) ^ value
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return Digest(x ^ x>>31)
}

// And folds another digest in.
func (d Digest) And(other Digest) Digest { return d.With(uint64(other)) }

// Int folds a number in.
func (d Digest) Int(value int) Digest { return d.With(uint64(value)) }

// Flag folds a truth value in.
func (d Digest) Flag(value bool) Digest {
	if value {
		return d.With(1)
	}
	return d.With(0)
}

// Text folds a string in.
func (d Digest) Text(text string) Digest {
	sum := uint64(0xcbf29ce484222325)
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 0x100000001b3
	}
	return d.With(sum)
}
