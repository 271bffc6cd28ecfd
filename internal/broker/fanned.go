package broker

import "context"

// IngestCursor is how far one scheme's events are fanned out.
type IngestCursor struct {
	// After is a position in HOOKLINE_EVENTS. The record has all the facts of the scheme's events through it.
	After uint64 `json:"after"`
	// Respelt is set if a later one has a subject that the scheme's id does not begin, as with another letter case.
	Respelt bool `json:"respelt,omitzero"`
}

// IngestCursor reads a scheme's from ingest's checkpoint, which trails ingest by a moment.
func (b *Broker) IngestCursor(ctx context.Context, scheme string) (IngestCursor, error) {
	note, err := Load[struct {
		IngestBacklog
		Cursors map[string]IngestCursor `json:"cursors"`
	}](ctx, b, IngestCheckpoint)
	if err != nil {
		return IngestCursor{}, err
	}
	if cursor, behind := note.Value.Cursors[scheme]; behind {
		return cursor, nil
	}
	if note.Revision == 0 { // The streams are new, or of format 1.
		note.Value.Read, _, err = b.Position(ctx, IngestPosition)
	}
	return IngestCursor{After: note.Value.Read}, err
}
