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

// EventBacklog counts the events of one scheme that wait for fan-out.
type EventBacklog struct {
	SchemeID string `json:"schemeId"`
	Waiting  uint64 `json:"waiting"`
}

// EventBacklogs reads them from ingest's checkpoint, so they leave out events that ingest has not met.
func (b *Broker) EventBacklogs(ctx context.Context) (all []EventBacklog, _ error) {
	note, err := Load[struct {
		Cursors map[string]EventBacklog `json:"cursors"`
	}](ctx, b, IngestCheckpoint)
	for scheme, cursor := range note.Value.Cursors {
		all = append(all, EventBacklog{scheme, cursor.Waiting})
	}
	return all, err
}
