package manifest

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
