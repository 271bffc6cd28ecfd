package views

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// The column logs.history holds the positions of a log's facts and its
// attempts, as varints and counted text. JSON would be three times as large.

var errHistory = errors.New("a log's stored history is damaged; run hookline rebuild")

// Bits of an attempt's flags.
const (
	isSuccessful = 1 << iota
	hasStatusCode
	hasFailureReason
	hasLocation
)

func appendHistory(b []byte, sequences []uint64, attempts []events.Attempt) []byte {
	b = binary.AppendUvarint(b, uint64(len(sequences)))
	for _, sequence := range sequences {
		b = binary.AppendUvarint(b, sequence)
	}
	b = binary.AppendUvarint(b, uint64(len(attempts)))
	for i := range attempts {
		a := &attempts[i]
		flags := bit(a.IsSuccessful)*isSuccessful | bit(a.StatusCode != nil)*hasStatusCode | bit(a.FailureReason != nil)*hasFailureReason |
			bit(a.Location != "")*hasLocation
		b = binary.AppendVarint(append(b, a.ID[:]...), flags)
		b = binary.AppendVarint(b, a.CreatedDate.UnixMicro())
		b = binary.AppendUvarint(b, math.Float64bits(a.DurationMs))
		for _, text := range [...]string{string(a.Trigger), a.URL, a.ReasonPhrase, a.Response} {
			b = appendText(b, text)
		}
		if a.StatusCode != nil {
			b = binary.AppendVarint(b, int64(*a.StatusCode))
		}
		if a.FailureReason != nil {
			b = appendText(b, string(*a.FailureReason))
		}
	}
	// Locations come last, where an older copy that runs during an upgrade does not look.
	for i := range attempts {
		if location := attempts[i].Location; location != "" {
			b = appendText(b, location)
		}
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func decodeHistory(encoded []byte) (sequences []uint64, attempts []events.Attempt, err error) {
	d := decoder{rest: encoded}
	for n := d.uint(); n > 0 && !d.short; n-- {
		sequences = append(sequences, d.uint())
	}
	var redirected []int
	for n := d.uint(); n > 0 && !d.short; n-- {
		a := events.Attempt{Number: len(attempts) + 1}
		copy(a.ID[:], d.bytes(uint64(len(a.ID))))
		flags := d.int()
		a.IsSuccessful = flags&isSuccessful != 0
		a.CreatedDate = fromMicros(d.int())
		a.DurationMs = math.Float64frombits(d.uint())
		a.Trigger, a.URL, a.ReasonPhrase, a.Response = events.Trigger(d.text()), d.text(), d.text(), d.text()
		if flags&hasStatusCode != 0 {
			a.StatusCode = new(int(d.int()))
		}
		if flags&hasFailureReason != 0 {
			a.FailureReason = new(policy.FailureReason(d.text()))
		}
		if flags&hasLocation != 0 {
			redirected = append(redirected, len(attempts))
		}
		attempts = append(attempts, a)
	}
	for _, i := range redirected {
		attempts[i].Location = d.text()
	}
	if d.short {
		return nil, nil, errHistory
	}
	return sequences, attempts, nil
}

// decoder returns zero values once its input has run short.
type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) skip(n int) {
	if d.short = d.short || n <= 0; !d.short {
		d.rest = d.rest[n:]
	}
}

func (d *decoder) uint() uint64 {
	value, n := binary.Uvarint(d.rest)
	d.skip(n)
	return value
}

func (d *decoder) int() int64 {
	value, n := binary.Varint(d.rest)
	d.skip(n)
	return value
}

func (d *decoder) bytes(n uint64) (taken []byte) {
	if d.short = d.short || n > uint64(len(d.rest)); !d.short {
		taken, d.rest = d.rest[:n], d.rest[n:]
	}
	return taken
}

func (d *decoder) text() string { return string(d.bytes(d.uint())) }
