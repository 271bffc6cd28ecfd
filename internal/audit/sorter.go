package audit

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

const (
	// heldSteps take about 20 MB.
	heldSteps = 1 << 16
	// With this many buckets, one holds no more than heldSteps until an export has 16 million facts.
	sorterBuckets = 256
)

// sorter brings each log's steps together, however far apart the files hold
// them. A log is never known to be over, since a manual retry or a breach can
// follow at any distance, so steps wait in a temporary file and not in memory.
type sorter struct {
	limit   int
	held    int
	buckets [sorterBuckets]bucket
	file    *os.File
	size    int64
}

type bucket struct {
	steps   []step
	spilled []extent
}

type extent struct{ offset, length int64 }

func (s *sorter) add(next step) error {
	b := &s.buckets[crc32.ChecksumIEEE(next.Log[:])%sorterBuckets]
	b.steps = append(b.steps, next)
	if s.held++; s.held < s.limit {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("write a temporary file: %w", err)
	}
	return nil
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "hookline-verify-*"); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	for i := range s.buckets {
		b := &s.buckets[i]
		if len(b.steps) == 0 {
			continue
		}
		if err := gob.NewEncoder(&encoded).Encode(b.steps); err != nil {
			return err
		}
		length, err := encoded.WriteTo(s.file)
		if err != nil {
			return err
		}
		b.steps, b.spilled = b.steps[:0], append(b.spilled, extent{s.size, length})
		s.size += length
	}
	s.held = 0
	return nil
}

// eachLog hands over each log's steps in the order in which they began, a fact that was stored twice once.
func (s *sorter) eachLog(handle func([]step) error) error {
	for i := range s.buckets {
		steps := s.buckets[i].steps
		for _, part := range s.buckets[i].spilled {
			var more []step
			if err := gob.NewDecoder(io.NewSectionReader(s.file, part.offset, part.length)).Decode(&more); err != nil {
				return fmt.Errorf("read a temporary file: %w", err)
			}
			steps = append(steps, more...)
		}
		s.buckets[i] = bucket{}
		slices.SortFunc(steps, func(a, b step) int {
			if a.Log != b.Log {
				return bytes.Compare(a.Log[:], b.Log[:])
			}
			return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.Kind, b.Kind), bytes.Compare(a.ID[:], b.ID[:]),
				cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
		})
		steps = slices.CompactFunc(steps, func(a, b step) bool { return a.Log == b.Log && a.ID == b.ID })
		for len(steps) > 0 {
			n := 1
			for n < len(steps) && steps[n].Log == steps[0].Log {
				n++
			}
			if err := handle(steps[:n]); err != nil {
				return err
			}
			steps = steps[n:]
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
