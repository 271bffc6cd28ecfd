package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// ErrOtherRecord refuses to continue an export that did not come from this record.
var ErrOtherRecord = errors.New("the earlier export is of another record, or of one that has since been restored to an earlier state; start a new chain")

// Exporter writes signed exports.
type Exporter struct {
	Record   Record
	Registry *registry.Registry
	Key      ed25519.PrivateKey
}

// ExportRequest says what to export.
type ExportRequest struct {
	Selection       Selection
	WithoutPayloads bool
	// After, if set, is the export to continue.
	After *Link
	Actor string
}

// Export writes to w as it reads, a line to each Write. The signature comes
// last, so what a failure leaves behind does not verify.
func (e Exporter) Export(ctx context.Context, w io.Writer, r ExportRequest) error {
	out := &chainWriter{w: w}
	var summary Summary
	written := map[string]bool{}
	p, err := e.Record.begin(ctx, r.Selection, func(entry Entry) (err error) {
		if requested, ok := entry.Fact.Data.(*events.DeliveryRequested); ok && !written[requested.PolicyRevision] {
			written[requested.PolicyRevision] = true
			err = e.writePolicy(ctx, out, requested.PolicyRevision)
		}
		if err == nil && r.WithoutPayloads {
			entry.Stored, err = withoutPayloads(entry.Fact)
		}
		if err != nil {
			return err
		}
		summary.Facts++
		return out.writeRaw("fact", entry.Stored)
	})
	if err != nil {
		return err
	}
	if p.previous = r.After; r.After != nil {
		if r.After.Record != e.Record.Broker.RecordID || r.After.Through > p.through {
			return ErrOtherRecord
		}
		out.hash = r.After.Hash
	}
	if err := out.write("header", Header{
		Format: formatVersion, Record: e.Record.Broker.RecordID, PublicKey: PublicHalf(e.Key), CreatedDate: events.Now(), Actor: r.Actor,
		Selection: r.Selection, WithoutPayloads: r.WithoutPayloads, Through: p.through, Previous: r.After,
	}); err != nil {
		return err
	}
	if err := p.run(ctx); err != nil {
		return err
	}
	if summary.PurgedThrough, err = e.purgedThrough(ctx); err != nil {
		return err
	}
	return out.seal(summary, e.Key)
}

// writePolicy takes the policy from the registry, because the fact that spells it out may not be selected.
func (e Exporter) writePolicy(ctx context.Context, out *chainWriter, revision string) error {
	if err := e.Registry.Sync(ctx); err != nil {
		return err
	}
	rules, known := e.Registry.Policy(revision)
	if !known {
		return nil // Verify reports the logs that name it.
	}
	return out.write("policy", policyLine{Revision: revision, Rules: *rules})
}

func (e Exporter) purgedThrough(ctx context.Context) (uint64, error) {
	m, _, err := e.Record.last(ctx, events.LogSubject(events.ServerScope, events.TypeRetentionPurged))
	fact, _ := events.Decode(m.Data)
	if purged, ok := fact.Data.(*events.RetentionPurged); ok {
		return purged.ThroughSequence, nil
	}
	return 0, err
}

type chainWriter struct {
	w          io.Writer
	lines      int
	hash       string
	rest, line []byte
}

func (c *chainWriter) write(kind string, value any) error {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("encode %s: %w", kind, err)
	}
	return c.writeRaw(kind, encoded)
}

func (c *chainWriter) writeRaw(kind string, value []byte) error {
	c.lines++
	c.rest = appendRest(c.rest[:0], c.lines, kind, value)
	c.hash = chainHash(c.hash, c.rest)
	c.line = fmt.Appendf(c.line[:0], "%s%s%s\n", linePrefix, c.hash, c.rest)
	_, err := c.w.Write(c.line)
	return err
}

func (c *chainWriter) seal(summary Summary, key ed25519.PrivateKey) error {
	if err := c.write("summary", summary); err != nil {
		return err
	}
	return c.write("signature", ed25519.Sign(key, []byte(signedPrefix+c.hash)))
}
