package views

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// schemeKey returns the key of e's scheme, which it adds if need be.
func (b *batch) schemeKey(e *Entry) (int64, error) {
	key, found := b.memory.schemes[e.Fact.Scheme]
	if found {
		return key, nil
	}
	id := []byte(e.Fact.Scheme)
	err := b.tx.row("SELECT key FROM schemes WHERE id = ?", []any{id}, &key)
	if errors.Is(err, sql.ErrNoRows) {
		key, err = e.key(), b.tx.exec("INSERT INTO schemes VALUES (?, ?)", e.key(), id)
	}
	if len(b.memory.schemes) >= maxKeys {
		clear(b.memory.schemes)
	}
	b.memory.schemes[e.Fact.Scheme] = key
	return key, err
}

func (b *batch) deleteScheme(id string) error {
	if err := b.flush(); err != nil {
		return err
	}
	var key int64
	err := b.tx.row("SELECT key FROM schemes WHERE id = ?", []any{[]byte(id)}, &key)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	for _, rows := range []string{
		"payloads WHERE first_log IN (SELECT " + payloadOfLog + " FROM logs l WHERE scheme = ?)", "logs WHERE scheme = ?",
		"backlog_seconds WHERE target IN (SELECT key FROM targets WHERE scheme = ?)", "backlogs WHERE scheme = ?", "scheme_backlogs WHERE scheme = ?",
		"targets WHERE scheme = ?", "webhooks WHERE scheme = ?", "events WHERE scheme = ?", "manual_retries WHERE scheme = ?",
		"activity WHERE scheme = ?", "webhook_activity WHERE scheme = ?", "schemes WHERE key = ?",
	} {
		if err == nil {
			err = b.tx.exec("DELETE FROM "+rows, key)
		}
	}
	// The rest of memory names the old key, which is never used again.
	delete(b.memory.schemes, id)
	return err
}

// target is what a row of the table targets stands for.
type target struct {
	scheme               int64
	webhook              uuid.UUID
	revision, url, email string
	hasEmail             bool
}

// targetKey returns the key of a request's target, which it adds if need be.
func (b *batch) targetKey(e *Entry, scheme int64, r *events.Request) (int64, error) {
	t := target{scheme: scheme, webhook: r.Webhook.ID, revision: r.PolicyRevision, url: r.Webhook.URL}
	if r.Webhook.Email != nil {
		t.email, t.hasEmail = *r.Webhook.Email, true
	}
	key, found := b.memory.targets[t]
	if found {
		return key, nil
	}
	webhook := r.Webhook.ID[:]
	origin := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", t.revision, t.url, t.email, t.hasEmail))
	err := b.tx.row("SELECT key FROM targets WHERE webhook_id = ? AND scheme = ? AND origin = ?", []any{webhook, scheme, origin[:]}, &key)
	if errors.Is(err, sql.ErrNoRows) {
		key, err = e.key(), b.tx.exec("INSERT INTO targets VALUES (?, ?, ?, ?, ?, ?, ?)",
			e.key(), scheme, webhook, origin[:], []byte(t.revision), []byte(t.url), nullableText(r.Webhook.Email))
		if err == nil {
			err = b.refreshTargets(scheme, webhook)
		}
	}
	if len(b.memory.targets) >= maxKeys {
		clear(b.memory.targets)
	}
	b.memory.targets[t] = key
	return key, err
}

// setWebhook goes by the fact's time, so that a repeat of an old fact changes nothing.
func (b *batch) setWebhook(e *Entry, w *events.Webhook) error {
	scheme, err := b.schemeKey(e)
	if err == nil {
		err = b.tx.exec(`INSERT INTO webhooks (scheme, id, url, email, changed) VALUES (?, ?, ?, ?, ?) ON CONFLICT (scheme, id) DO UPDATE
			SET url = excluded.url, email = excluded.email, changed = excluded.changed WHERE excluded.changed >= webhooks.changed`,
			scheme, w.ID[:], []byte(w.URL), nullableText(w.Email), e.Fact.Time.UnixMicro())
	}
	if err != nil {
		return err
	}
	return b.refreshTargets(scheme, w.ID[:])
}

func (b *batch) refreshTargets(scheme int64, webhook []byte) error {
	return b.tx.exec(`UPDATE targets SET url = w.url, email = w.email FROM webhooks w
		WHERE w.scheme = ? AND w.id = ? AND targets.webhook_id = w.id AND targets.scheme = w.scheme`, scheme, webhook)
}
