package ingest

import (
	"time"

	"github.com/hookline/hookline/internal/broker"
)

// Hold gives ingest a report that counts until the next one, however slow the machine is.
func (in *Ingest) Hold(report broker.Pace) (release func()) {
	in.pace.note(report)
	in.pace.expires = time.Now().Add(time.Hour)
	return func() { in.pace.note(report) }
}
