package locality

import "strings"

// Reason is why a pod is denied. Its text begins the denial's message.
type Reason string

// The reasons. Where several hold, the first of these is given.
const (
	// NoOwner: a durability volume has neither an owner nor node affinity.
	NoOwner Reason = "durability volume has no resolved storage node"
	// NoCommonOwner: no node holds all the durability volumes.
	NoCommonOwner Reason = "durability volumes have no common storage node"
	// WrongNodeName: spec.nodeName is not an owner of all the durability volumes.
	WrongNodeName Reason = "nodeName is not the storage node of a durability volume"
)

// Denial says why a pod cannot run without losing data.
type Denial struct {
	Reason Reason
	// Claims are the claims that take part, in order of name.
	Claims []Claim

	nodeName string
}

// Claim is a PersistentVolumeClaim, with the nodes that hold its data.
type Claim struct {
	Name string
	// Volume is the name of its PersistentVolume.
	Volume string
	Owners []string
}

// Error gives the reason, then the claims and their nodes.
func (d *Denial) Error() string {
	var facts []string
	if d.nodeName != "" {
		facts = append(facts, "nodeName is "+d.nodeName)
	}
	for _, c := range d.Claims {
		facts = append(facts, c.describe())
	}
	return string(d.Reason) + ": " + strings.Join(facts, "; ")
}

func (c Claim) describe() string {
	if len(c.Owners) == 0 {
		return "claim " + c.Name + " (volume " + c.Volume + ") records no node"
	}
	return "claim " + c.Name + " is on " + strings.Join(c.Owners, ", ")
}
