package manifest

import "bytes"

// section is a part of the output of a tool that prints other text between its manifests.
type section uint8

const (
	plainText section = 1 << iota
	helmManifests
	helmProse
	containerLogs

	prose = helmProse | containerLogs
	helm  = helmManifests | helmProse
)

// headings lead from one section to the next.
var headings = []struct {
	in      section
	matches func(line, text []byte) bool
	text    []byte
	next    section
}{
	// helm install --dry-run, and the notice of a chart that is pulled from a registry
	{plainText | helm, bytes.HasPrefix, []byte("LAST DEPLOYED: "), helmProse},
	{helm, bytes.HasPrefix, []byte("HOOKS:"), helmManifests},
	{helm, bytes.HasPrefix, []byte("MANIFEST:"), helmManifests},
	{helm, bytes.HasPrefix, []byte("NOTES:"), helmProse},
	{plainText | helmManifests, bytes.HasPrefix, []byte("Digest: sha256:"), plainText},
	// kubectl cluster-info dump, in which a log may end in the middle of a line
	{plainText, bytes.HasPrefix, []byte("==== START logs for "), containerLogs},
	{containerLogs, bytes.Contains, []byte("==== END logs for "), plainText},
}

// advance reports whether a line is a heading, and if so goes on to its section.
func (s *section) advance(line []byte) bool {
	for i := range headings {
		if h := &headings[i]; h.in&*s != 0 && h.matches(line, h.text) {
			*s = h.next
			return true
		}
	}
	return false
}
