package ingest

import (
	"time"

	"github.com/hookline/hookline/internal/broker"
)

// Hold gives ingest a report that counts until the next one, however slow the machine is.
func (in *Ingest) Hold(held broker.Pace) (release func()) {
	in.pace.NoteFor(held, time.Hour)
	return func() { in.pace.Note(held) }
}
