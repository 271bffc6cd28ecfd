// Package events defines Hookline's record: the facts, the subjects and
// streams that hold them, and the fold from facts to a delivery log.
//
// A fact is a CloudEvent in JSON. Any NATS client can read the record from
// the stream HOOKLINE_LOG; [Decode] and [Fold] turn it into the same logs that
// the REST API serves.
package events
