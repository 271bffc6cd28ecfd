package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/policy"
)

// Keys are <kind>.<id>, and for webhooks <kind>.<scheme>.<id>.
const (
	schemeKind    = "scheme"
	webhookKind   = "webhook"
	tokenKind     = "token"
	settingKind   = "setting"
	policyKind    = "policy"
	eventTypeKind = "eventtype"
	checkKind     = "check"
	limitsKind    = "limits"
	// erasureKind is followed by a scheme and an id.
	erasureKind = "erasure"
	// claimKind is followed by the start of its holder's key, and the hash of a uid.
	claimKind = "uid"
)

// entry is a value of the bucket. The field that its key's kind names is set,
// unless the thing has just been deleted.
type entry struct {
	Scheme    *events.Scheme        `json:"scheme,omitempty"`
	Webhook   *storedWebhook        `json:"webhook,omitempty"`
	Token     *storedToken          `json:"token,omitempty"`
	Setting   *string               `json:"setting,omitempty"`
	Policy    *policy.Policy        `json:"policy,omitempty"`
	EventType *events.EventType     `json:"eventType,omitempty"`
	Check     *storedCheck          `json:"check,omitempty"`
	Limits    *events.SchemeLimits  `json:"limits,omitempty"`
	Erasure   *events.PayloadErased `json:"erasure,omitempty"`
	// Suspensions go with a scheme.
	Suspensions suspensions `json:"suspensions,omitempty"`
	// Holder is the key that has claimed a uid; see [Registry.claimUID].
	Holder string `json:"holder,omitempty"`
	// Unrecorded holds a change's facts until the record has them. No write
	// spans two streams, so this is what keeps a crash from hiding a change from the audit.
	Unrecorded []events.Fact `json:"unrecorded,omitempty"`
	// Announce makes those facts operational events too. Their requests could be too many for an entry.
	Announce bool `json:"announce,omitempty"`
	// Request is one that may be repeated, and Stamp marks what it created; see [Once].
	Request *storedRequest `json:"request,omitempty"`
	Stamp   string         `json:"stamp,omitempty"`
}

func (e *entry) empty() bool {
	return e.Scheme == nil && e.Webhook == nil && e.Token == nil && e.Setting == nil && e.Policy == nil &&
		e.EventType == nil && e.Check == nil && e.Limits == nil && e.Erasure == nil && e.Request == nil && e.Holder == "" && e.Unrecorded == nil
}

// encode escapes nothing for HTML, which would respell the JSON that an event type holds.
func (e *entry) encode() ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(e)
	return encoded.Bytes(), err
}

// errUnchanged, from an edit, ends a change that has nothing to store.
var errUnchanged = errors.New("nothing to change")

// change lets edit alter the entry under key and add its facts to Unrecorded,
// stores it, records the facts, and returns once the change is visible. If
// someone else changes the entry meanwhile, edit runs again. A nil edit only
// records what an earlier change left.
func (r *Registry) change(ctx context.Context, key string, edit func(*entry) error) error {
	for {
		e, revision, err := r.read(ctx, key)
		switch {
		case err != nil:
			return err
		case e.Unrecorded != nil:
			if err := r.record(ctx, key, e, revision); err != nil {
				return err
			}
			continue
		case edit == nil:
			return nil
		}
		if err := edit(&e); errors.Is(err, errUnchanged) {
			return r.await(ctx, revision)
		} else if err != nil {
			return err
		}
		if err := reserve(ctx, key, &e); err != nil {
			return err
		}
		if revision, err = r.write(ctx, key, e, revision); errors.Is(err, jetstream.ErrKeyExists) {
			continue
		} else if err != nil {
			return err
		}
		if err := r.await(ctx, revision); err != nil {
			return err
		}
		return r.record(ctx, key, e, revision)
	}
}

// read returns an empty entry for a key that is missing, and revision 0 if it has never been there.
func (r *Registry) read(ctx context.Context, key string) (e entry, revision uint64, err error) {
	stored, err := r.cfg.Broker.ConfigStream.GetLastMsgForSubject(ctx, broker.ConfigSubjectPrefix+key)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return entry{}, 0, nil
	}
	if err == nil && len(stored.Data) > 0 { // A deletion has no body.
		err = unmarshal(stored.Data, &e)
	}
	if err != nil {
		return entry{}, 0, fmt.Errorf("read %s: %w", key, err)
	}
	return e, stored.Sequence, nil
}

// write returns jetstream.ErrKeyExists if the entry is no longer at revision.
func (r *Registry) write(ctx context.Context, key string, e entry, revision uint64) (_ uint64, err error) {
	// What was sealed or read before a rotation began must not be stored under the previous key.
	defer r.cfg.Vault.Hold()()
	if _, err := e.reseal(r.cfg.Vault, key); err != nil {
		return 0, err
	}
	m := nats.NewMsg(broker.ConfigSubjectPrefix + key)
	m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(revision, 10))
	if e.empty() {
		m.Header.Set("KV-Operation", "DEL")
	} else if m.Data, err = e.encode(); err != nil {
		return 0, fmt.Errorf("encode %s: %w", key, err)
	}
	acks, err := r.cfg.Broker.ConfigStream.Write(ctx, m)
	if err == nil && acks[0].Conflict {
		err = jetstream.ErrKeyExists
	}
	if err != nil {
		return 0, fmt.Errorf("store %s: %w", key, err)
	}
	return acks[0].Sequence, nil
}

// record appends e's facts to the record, and then takes them out of the entry.
func (r *Registry) record(ctx context.Context, key string, e entry, revision uint64) error {
	if e.Unrecorded == nil {
		return nil
	}
	var facts []events.Fact
	for _, fact := range e.Unrecorded {
		if facts = append(facts, fact); e.Announce {
			requests, err := r.announce(string(fact.Data.FactType()), fact)
			if err != nil {
				return err
			}
			facts = append(facts, requests...)
		}
	}
	msgs, err := broker.FactMsgs(facts...)
	if err != nil {
		return err
	}
	for i, m := range msgs {
		// Two changes that race can both find the facts here.
		m.Header = nats.Header{jetstream.MsgIDHeader: {facts[i].ID.String()}}
	}
	if _, err := r.cfg.Broker.Log.Write(ctx, msgs...); err != nil {
		return err
	}
	e.Unrecorded, e.Announce = nil, false
	if _, err := r.write(ctx, key, e, revision); !errors.Is(err, jetstream.ErrKeyExists) {
		return err
	}
	return nil
}

// note adds a fact of this change.
func (e *entry) note(actor, scheme, subject string, data events.Data) {
	fact := events.New(scheme, subject, data)
	fact.Actor = actor
	e.Unrecorded = append(e.Unrecorded, fact)
}
