package schedule

import "iter"

// changeLog lists the nodes whose load has changed of late, so that what is kept by node can catch up.
type changeLog struct {
	nodes     []*nodeInfo
	forgotten int
}

// add forgets the changes once going through them would take longer than going through all touched nodes.
func (l *changeLog) add(at *nodeInfo, touched int) {
	if len(l.nodes) > 4*touched {
		l.nodes, l.forgotten = l.nodes[:0], l.forgotten+len(l.nodes)
	}
	l.nodes = append(l.nodes, at)
}

// bookmark counts the changes that a reader of the log has caught up with.
type bookmark int

// unread is the bookmark of a reader that knows only the cluster as it is.
const unread bookmark = -1

// changedSince yields at least the nodes whose load has changed since a bookmark, and moves it on.
func (u *Usage) changedSince(read *bookmark) iter.Seq[*nodeInfo] {
	return func(yield func(*nodeInfo) bool) {
		log := &u.changes
		from := int(*read) - log.forgotten
		*read = bookmark(log.forgotten + len(log.nodes))
		changed := u.allTouched()
		if from >= 0 && len(log.nodes)-from <= len(changed) {
			changed = log.nodes[from:]
		}
		for _, at := range changed {
			if !yield(at) {
				return
			}
		}
	}
}
