package audit

import "hash/maphash"

// positions is a set of the record's positions, at one bit each.
type positions map[uint64]*[64]uint64

func (s positions) add(position uint64) {
	page := s[position>>12]
	if page == nil {
		page = new([64]uint64)
		s[position>>12] = page
	}
	page[position>>6&63] |= 1 << (position & 63)
}

func (s positions) has(position uint64) bool {
	page := s[position>>12]
	return page != nil && page[position>>6&63]&(1<<(position&63)) != 0
}

// recentFacts is far more than a crash makes ingest store again, and costs about 4 MB.
const recentFacts = 1 << 16

var recentSeed = maphash.MakeSeed()

// recent remembers at least the last recentFacts facts.
type recent struct{ newer, older map[uint64]bool }

// repeats reports whether these very bytes have been seen lately.
func (r *recent) repeats(fact []byte) bool {
	sum := maphash.Bytes(recentSeed, fact)
	if r.newer[sum] || r.older[sum] {
		return true
	}
	if r.newer == nil || len(r.newer) == recentFacts {
		r.newer, r.older = map[uint64]bool{}, r.newer
	}
	r.newer[sum] = true
	return false
}
