// Package recent remembers the latest keys, in bounded memory.
package recent

// size is how many keys are remembered at least. Twice as many are at most.
const size = 50_000

// Set is ready for use at its zero value. It is not safe for concurrent use.
type Set[Key comparable] struct{ newer, older map[Key]struct{} }

// Has reports whether key was added lately.
func (s *Set[Key]) Has(key Key) bool {
	_, newer := s.newer[key]
	_, older := s.older[key]
	return newer || older
}

// Add reports whether key is new.
func (s *Set[Key]) Add(key Key) bool {
	if s.Has(key) {
		return false
	}
	if s.newer == nil || len(s.newer) >= size {
		s.older, s.newer = s.newer, map[Key]struct{}{}
	}
	s.newer[key] = struct{}{}
	return true
}
