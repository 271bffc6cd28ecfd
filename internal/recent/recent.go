// Package recent remembers the latest keys, in bounded memory.
package recent

// size is how many keys are remembered at least. Twice as many are at most.
const size = 50_000

// Map is ready for use at its zero value. It is not safe for concurrent use.
type Map[Key comparable, Value any] struct{ newer, older map[Key]Value }

// Get returns the value that key was last given, if that was lately.
func (m *Map[Key, Value]) Get(key Key) (value Value, ok bool) {
	if value, ok = m.newer[key]; !ok {
		value, ok = m.older[key]
	}
	return value, ok
}

// Put gives key a value.
func (m *Map[Key, Value]) Put(key Key, value Value) {
	if m.newer == nil || len(m.newer) >= size {
		m.older, m.newer = m.newer, map[Key]Value{}
	}
	m.newer[key] = value
}

// Set is a [Map] without values.
type Set[Key comparable] struct{ keys Map[Key, struct{}] }

// Has reports whether key was added lately.
func (s *Set[Key]) Has(key Key) bool {
	_, has := s.keys.Get(key)
	return has
}

// Add reports whether key is new.
func (s *Set[Key]) Add(key Key) bool {
	if s.Has(key) {
		return false
	}
	s.keys.Put(key, struct{}{})
	return true
}
