// Package limit holds what the services share to keep a scheme within its limits on events and on its backlog.
//
// Ingest enforces both, for events from REST and from NATS: one copy of it runs, and it makes an event
// wait in the stream. The [Gate] of each copy of the API only refuses what would have to wait there.
// They learn what they cannot see themselves from reports, which are sent only while some limit is set:
//
//	dispatchers ── Backlogs ──► ingest, gates
//	ingest ─────── Inboxes ───► gates
//	dispatchers ── Sending ───► dispatchers
//
// A report is not stored. A lost one delays or admits a few events, and loses none.
package limit
