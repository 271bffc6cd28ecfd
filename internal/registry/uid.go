package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// claimPatience bounds how long the holder of a claim is given to use it.
const claimPatience = 50 * time.Millisecond

// SchemeByUID looks up the owner's own id, in which letter case counts.
func (r *Registry) SchemeByUID(uid string) (events.Scheme, bool) { return r.schemeByUID(ownedUID(uid)) }

func (r *Registry) schemeByUID(uid string) (events.Scheme, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	scheme, ok := r.schemes[r.schemeUIDs[uid]]
	return scheme, ok
}

// WebhookByUID looks up the owner's own id within a scheme.
func (r *Registry) WebhookByUID(scheme, uid string) (*Webhook, bool) {
	return r.webhookByUID(scheme, ownedUID(uid))
}

func (r *Registry) webhookByUID(scheme, uid string) (*Webhook, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.webhooks[scheme]; s != nil {
		if id, ok := s.uids[uid]; ok {
			return s.byID[id], true
		}
	}
	return nil, false
}

// importedMark makes a uid of an imported id, so that both kinds share the indexes and the claims. No real uid holds it.
const importedMark = "\x00"

func importedUID(id string) string {
	if id == "" {
		return ""
	}
	return importedMark + id
}

// SchemeByImportedID looks up the id that a scheme had elsewhere, in which letter case counts.
func (r *Registry) SchemeByImportedID(id string) (events.Scheme, bool) {
	return r.schemeByUID(importedUID(id))
}

// WebhookByImportedID looks up the id that a webhook had elsewhere, within a scheme.
func (r *Registry) WebhookByImportedID(scheme, id string) (*Webhook, bool) {
	return r.webhookByUID(scheme, importedUID(id))
}

// ownedUID keeps a uid that somebody asks for from standing for an imported id.
func ownedUID(uid string) string {
	if strings.HasPrefix(uid, importedMark) {
		return ""
	}
	return uid
}

// uidIndex gives the id that has each uid.
type uidIndex[ID comparable] map[string]ID

// move follows the change of an id's uid. Either may be nil.
func (x *uidIndex[ID]) move(id ID, from, to *string) {
	// The bucket keeps only a key's last version, so a mirror can hear of a uid's next owner before its last one lets go.
	if from != nil && (*x)[*from] == id {
		delete(*x, *from)
	}
	if to != nil {
		if *x == nil {
			*x = uidIndex[ID]{}
		}
		(*x)[*to] = id
	}
}

// moveImported is [uidIndex.move] for an imported id. Either may be empty.
func (x *uidIndex[ID]) moveImported(id ID, from, to string) {
	x.move(id, nullIfEmpty(importedUID(from)), nullIfEmpty(importedUID(to)))
}

// cleanOwned trims a uid and an imported id, which may be empty, and checks them and the metadata.
func cleanOwned(uid, importedID *string, metadata events.Metadata) error {
	if *importedID = strings.TrimSpace(*importedID); *importedID != "" {
		if err := events.CheckImportedID(*importedID); err != nil {
			return invalid("importedId: %v", err)
		}
	}
	if *uid = strings.TrimSpace(*uid); *uid != "" {
		if err := events.CheckUID(*uid); err != nil {
			return invalid("uid: %v", err)
		}
	}
	if err := metadata.Check(); err != nil {
		return invalid("metadata: %v", err)
	}
	return nil
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func emptyIfNull(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// refuseUID returns [ErrExists] if e is a scheme or a webhook that has this uid.
func (e *entry) refuseUID(uid string) error {
	switch {
	case e.Scheme != nil && emptyIfNull(e.Scheme.UID) == uid:
		return fmt.Errorf("uid: a scheme with the uid %q %w; its id is %s", uid, ErrExists, e.Scheme.ID)
	case e.Webhook != nil && emptyIfNull(e.Webhook.UID) == uid:
		return fmt.Errorf("uid: a webhook with the uid %q %w; its id is %s", uid, ErrExists, e.Webhook.ID)
	case e.Scheme != nil && importedUID(e.Scheme.ImportedID) == uid:
		return fmt.Errorf("importedId: a scheme with the imported id %q %w; its id is %s", e.Scheme.ImportedID, ErrExists, e.Scheme.ID)
	case e.Webhook != nil && importedUID(e.Webhook.ImportedID) == uid:
		return fmt.Errorf("importedId: a webhook with the imported id %q %w; its id is %s", e.Webhook.ImportedID, ErrExists, e.Webhook.ID)
	}
	return nil
}

// ownIDs are the names that an entry must not share. Either may be empty.
type ownIDs struct{ uid, importedID string }

// claimIDs claims those that owner did not have before.
func (r *Registry) claimIDs(ctx context.Context, owner string, before, now ownIDs) error {
	if now.uid != before.uid {
		if err := r.claimUID(ctx, owner, now.uid); err != nil {
			return err
		}
	}
	if now.importedID == before.importedID {
		return nil
	}
	return r.claimUID(ctx, owner, importedUID(now.importedID))
}

// claimUID keeps uids unique among the keys that differ from owner in their last part alone.
// Each run of an edit of owner calls it, if that edit gives owner a uid that it did not have.
//
// No write spans two keys, so a key of its own names the uid's holder: the only entry that has
// it, or is about to. A claim is never released. The next owner takes it from a holder that lacks
// the uid, after storing the holder's entry again as it is. A change of the holder that is still
// under way then fails its compare-and-swap, runs again, and finds the claim gone. So neither
// a crash nor a slow copy can block a uid or share it, and nothing depends on clocks.
func (r *Registry) claimUID(ctx context.Context, owner, uid string) error {
	if uid == "" {
		return nil
	}
	key := fmt.Sprintf("%s.%s.%x", claimKind, owner[:strings.LastIndexByte(owner, '.')], sha256.Sum256([]byte(uid)))
	return r.change(ctx, key, func(claim *entry) error {
		if claim.Holder != "" && claim.Holder != owner {
			if err := r.displace(ctx, claim.Holder, uid); err != nil {
				return err
			}
		}
		claim.Holder = owner // Stored even if it is the same, which stops whoever is displacing owner.
		return nil
	})
}

// displace returns once holder lacks uid, and no change that has read its entry can still give it the uid.
func (r *Registry) displace(ctx context.Context, holder, uid string) error {
	e, _, err := r.read(ctx, holder)
	if err != nil {
		return err
	}
	if err := e.refuseUID(uid); err != nil {
		return err
	}
	// Without a pause, two that race could go on displacing each other.
	if err := broker.Sleep(ctx, rand.N(claimPatience)); err != nil { //nolint:gosec // Jitter.
		return err
	}
	return r.change(ctx, holder, func(e *entry) error { return e.refuseUID(uid) })
}
