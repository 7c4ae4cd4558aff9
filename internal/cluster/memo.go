package cluster

import "sync"

// Memo remembers a pure function's values for many goroutines. The zero Memo is ready to use.
type Memo[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

// Get returns the value for key, computing it at first use. Goroutines that
// race may each compute it; all get the same one.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	m.mu.RLock()
	value, ok := m.values[key]
	m.mu.RUnlock()
	if ok {
		return value
	}
	value = compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if first, ok := m.values[key]; ok {
		return first
	}
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value
}
