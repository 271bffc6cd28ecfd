package viewstest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// Texts are the payloads, e-mail addresses and responses of a [Record]: ones
// that SQL, a locale or an escape would get wrong.
var Texts = []string{
	"", "gold", "GOLD", "Gold, 100%", "a_b", "axb", `back\slash`, `\303`, "303", "é", "É", "ΟΔΟΣ", "οδος", "İı", "ii",
	"K", "k", "ß", "😀", "it's", "nul\x00here", "two\nlines", "[a|b)", "?", "{}", "null",
}

// Record returns the facts of about n logs in the schemes a and b, the same
// for each seed, as crashes and retention leave them: some are repeated, some
// late and some missing. Webhooks change, and b may be deleted on the way.
func Record(seed uint64, n int) []events.Fact {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	var facts []events.Fact
	for range n {
		scheme := pick(g, "a", "a", "b")
		facts = append(facts, g.log(scheme)...)
		switch hook := g.webhook(scheme); g.IntN(12) {
		case 0:
			hook.ID[15] &^= 1 // Odd webhooks have no facts, so their logs show their own requests'.
			changed := g.fact(scheme, hook.ID.String(), &events.WebhookUpdated{Webhook: events.Webhook{ID: hook.ID, URL: hook.URL, Email: hook.Email}})
			changed.Time = changed.Time.Add(time.Duration(len(facts)) * time.Microsecond)
			facts = append(facts, changed)
		case 1:
			facts = append(facts, g.fact(scheme, g.id().String(), &events.EventRejected{Reason: "not JSON", Excerpt: pick(g, Texts...)}))
		}
	}
	for range len(facts) / 5 {
		i, j := g.IntN(len(facts)), g.IntN(len(facts))
		if facts[i], facts[j] = facts[j], facts[i]; g.IntN(2) == 0 {
			facts = slices.Insert(facts, g.IntN(len(facts)), facts[i])
		}
	}
	if seed%2 == 0 {
		facts = slices.Insert(facts, len(facts)/3, g.fact("b", "b", &events.SchemeDeleted{Scheme: events.Scheme{ID: "b"}}))
	}
	return facts
}

// Epoch is when a [Record] begins. All of it lies in the following day.
var Epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

type generator struct{ *rand.Rand }

func pick[T any](g generator, among ...T) T { return among[g.IntN(len(among))] }

func (g generator) id() (id uuid.UUID) {
	for i := range id {
		id[i] = byte(g.UintN(256))
	}
	return id
}

// fact takes one of few times, so that many are equal.
func (g generator) fact(scheme, subject string, data events.Data) events.Fact {
	return events.Fact{ID: g.id(), Time: Epoch.Add(time.Duration(g.IntN(20)) * time.Hour), Scheme: scheme, Subject: subject, Data: data}
}

func (g generator) webhook(scheme string) events.WebhookRef {
	return events.WebhookRef{
		ID: uuid.UUID{0: scheme[0], 15: pick[byte](g, 0, 1, 2, 3)}, URL: "https://h/" + pick(g, "p?a=b", "P", "é"),
		Email: pick(g, nil, new(pick(g, Texts...))),
	}
}

func (g generator) log(scheme string) (facts []events.Fact) {
	id, hook := g.id().String(), g.webhook(scheme)
	if g.IntN(10) > 0 {
		facts = append(facts, g.fact(scheme, id, &events.DeliveryRequested{Request: events.Request{
			EventID: fmt.Sprint("e", g.IntN(30)), EventType: pick(g, "order.created", "Order.Created", "refund"),
			Payload: pick(g, Texts...) + pick(g, "", pick(g, Texts...)), Webhook: hook, PolicyRevision: pick(g, "r1", "r2"),
		}}))
	}
	for range g.IntN(4) {
		attempted := &events.DeliveryAttempted{WebhookID: hook.ID}
		fact := g.fact(scheme, id, attempted)
		attempted.Attempt = events.Attempt{
			ID: fact.ID, Trigger: pick(g, events.Automatic, events.Manual), URL: hook.URL, StatusCode: pick(g, nil, new(200), new(503)),
			ReasonPhrase: pick(g, Texts...), Response: pick(g, Texts...), IsSuccessful: g.IntN(4) == 0,
			FailureReason: pick(g, nil, new(policy.FailureReason("status"))), DurationMs: float64(g.IntN(1000)) / 8, CreatedDate: fact.Time,
		}
		attempted.Attempt.Location = attempted.Attempt.Response
		attempted.NextAttemptDate = pick(g, time.Time{}, fact.Time.Add(time.Hour))
		facts = append(facts, fact)
	}
	if g.IntN(2) == 0 {
		status := pick(g, events.Delivered, events.Failed, events.Exhausted, events.Skipped, events.Cancelled)
		facts = append(facts, g.fact(scheme, id, &events.DeliveryFinished{Status: status, Discarded: g.IntN(5) == 0}))
	}
	return facts
}

// Fold returns by id the logs that views of facts must show, worked out without a database.
func Fold(facts []events.Fact) map[uuid.UUID]events.Log {
	histories, webhooks := map[uuid.UUID]events.History{}, map[string]events.Fact{}
	for i, f := range facts {
		deleted := slices.ContainsFunc(facts[i:], func(later events.Fact) bool {
			return later.Scheme == f.Scheme && later.Data.FactType() == events.TypeSchemeDeleted
		})
		if deleted {
			continue
		}
		if id, ok := f.LogID(); ok {
			history := histories[id]
			history.Apply(f)
			histories[id] = history
		}
		if f.Data.FactType() == events.TypeWebhookUpdated && f.Time.After(webhooks[f.Subject].Time) {
			webhooks[f.Subject] = f
		}
	}
	logs := map[uuid.UUID]events.Log{}
	for id, history := range histories {
		if log, ok := history.Log(); ok {
			if updated, ok := webhooks[log.WebhookID.String()].Data.(*events.WebhookUpdated); ok {
				log.Webhook = updated.Webhook.Ref()
			}
			logs[id] = log
		}
	}
	return logs
}
