package events_test

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

var update = flag.Bool("update", false, "rewrite testdata/facts.jsonl")

const awkwardPayload = `{"z":1,"a":{"y":2,"b":3},"id":9007199254740993,"p":1.10,"s":"<b>&é😀\u0000"}` + "\r\n"

var (
	start     = time.Date(2026, 1, 2, 3, 4, 5, 678901000, time.UTC)
	logID     = uuid.MustParse("01900000-0000-7000-8000-000000000001")
	webhookID = uuid.MustParse("01900000-0000-7000-8000-000000000002")
	otherID   = uuid.MustParse("01900000-0000-7000-8000-000000000003")
)

// samples returns one fact of each type, with every field set.
func samples() []events.Fact {
	hook := events.Webhook{
		ID: webhookID, SchemeID: "acme", URL: "https://shop.example/h?a=1&b=2", EventTypes: []string{"order.*"},
		Email: new("ops@shop.example"), Description: "Shop", Headers: map[string]string{"X-B": events.Masked, "X-A": events.Masked},
		UID: new("shop/1"), Channels: []string{"eu"}, Metadata: events.NewMetadata(map[string]string{"plan": "<gold> & é"}),
		OAuth2:    &events.OAuth2{TokenURL: "https://id.example/token", ClientID: "shop", ClientSecret: events.Masked, Scopes: []string{"hooks"}, Audience: "api"},
		TLS:       &events.TLS{Certificate: "pem", Key: events.Masked, CA: "pem", CertificateExpiresDate: &start, CAExpiresDate: &start},
		PublicKey: "whpk_AA==", Policy: policy.Default(), PolicyRevision: "r1", Filter: "data.total > 1", Transform: "[data]", RateLimit: 0.5,
		MaxConcurrency: 64, Ordered: true, Status: events.Active, FailingSince: &start, CreatedDate: start, UpdatedDate: start,
	}
	request := hook.Request("e1", "order.created", awkwardPayload)
	request.TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	private := events.Privacy{SubjectHash: "9f2c", Sealed: &events.Sealed{Position: 7, Bytes: 120, Digest: "5be1"}, ErasedDate: &start}
	request.Privacy, request.Transformed, request.TransformError = private, true, "no such key"
	matching := &events.Matching{Channels: []string{"eu"}, NotMatched: []events.NotMatched{{WebhookID: otherID, Reason: "the filter did not match"}}}
	finished := events.DeliveryFinished{
		WebhookID: webhookID, EventID: "e1", EventType: "order.created", Status: events.Exhausted, Attempts: 2,
		Reason: "no retries left", LastStatusCode: 503, LastReasonPhrase: "Busy", Discarded: true,
	}
	scheme := events.Scheme{ID: "acme", UID: new("auth0|5f7c"), Name: "Acme", Metadata: hook.Metadata, CreatedDate: start}
	scheme.Status, scheme.Limits = events.SchemeSuspended, events.SchemeLimits{EventsPerSecond: new(0.5), Backlog: new(0)}
	scheme.Payloads = events.PayloadsSealed
	scheme.DefaultPolicy, scheme.Retention = &hook.Policy, new(policy.Duration(time.Hour))
	token := events.Token{ID: otherID, SchemeID: "acme", Name: "ci", Scopes: []events.Scope{events.ScopeRead}, ExpiresDate: &start, CreatedDate: start}
	eventType := events.EventType{
		Name: "orders/create", Description: "An order", Schema: json.RawMessage(`{"type":"object"}`),
		Examples: []json.RawMessage{json.RawMessage(`{"z":1.10,"a":"<b>"}`)}, Deprecated: true, CreatedDate: start, UpdatedDate: start,
	}

	var facts []events.Fact
	for _, data := range []events.Data{
		&events.DeliveryRequested{Request: request, EventPayload: "{}", Matching: matching, Replay: &events.Replay{EventDate: start, EventSequence: 7}},
		&events.DeliveryAttempted{
			WebhookID: webhookID, EventID: "e1", EventType: "order.created",
			Attempt: events.Attempt{
				ID: otherID, Number: 1, Trigger: events.Automatic, URL: hook.URL, StatusCode: new(503), ReasonPhrase: "Busy",
				FailureReason: new(policy.FailureStatus), Response: "later", DurationMs: 12.5, CreatedDate: start,
			},
			AutomaticAttempts: 1, Action: policy.Retry, RetryAfter: "3", NextAttemptDate: start, Clamped: true, RequestID: otherID, Run: "run", Privacy: private,
		},
		&finished,
		&events.DeliveryRetryRequested{Request: request, Attempts: 2, Status: events.Exhausted},
		&events.DeliveryDeadLettered{Request: request, Outcome: finished},
		&events.EventRejected{EventType: "a", NATSSubject: "hookline.publish.acme.a", Reason: "not JSON", Excerpt: "{", Privacy: private},
		&events.EventUnmatched{EventType: "a", Reason: "no webhook", Payload: awkwardPayload, Matching: matching, Privacy: private},
		&events.PayloadErased{SubjectHash: "9f2c", EventIDs: []string{"e1"}, ErasedDate: start},
		&events.WebhookCreated{Webhook: hook},
		&events.WebhookUpdated{Webhook: hook, Changed: []string{"secret"}},
		&events.WebhookFailing{Webhook: hook.Ref(), FailingSince: start, StatusCode: 503, ReasonPhrase: "Busy"},
		&events.WebhookRecovered{Webhook: hook.Ref(), FailingSince: start},
		&events.WebhookDisabled{Webhook: hook.Ref(), Reason: "410"},
		&events.WebhookDeleted{Webhook: hook.Ref(), Reason: "failing"},
		&events.SecretRead{Webhook: hook.Ref()},
		&events.SchemeCreated{Scheme: scheme},
		&events.SchemeUpdated{Scheme: scheme},
		&events.SchemeDeleted{Scheme: scheme},
		&events.TokenCreated{Token: token},
		&events.TokenDeleted{Token: token},
		&events.EventTypeCreated{EventType: eventType},
		&events.EventTypeUpdated{EventType: eventType, Changed: []string{"schema"}},
		&events.EventTypeDeleted{Name: eventType.Name},
		&events.SettingChanged{Name: "WebhookLogRetention", Value: "30d"},
		&events.RetentionPurged{Cutoff: start, Logs: 3, ThroughSequence: 9},
	} {
		facts = append(facts, events.Fact{ID: logID, Time: start, Scheme: "acme", Subject: logID.String(), Actor: "admin", Data: data})
	}
	return facts
}

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

func encode(t require.TestingT, f events.Fact) []byte {
	encoded, err := f.MarshalJSON()
	require.NoError(t, err)
	return encoded
}

// Records outlive builds. A line of the file may gain a field; any other change needs a new DataVersion.
func TestTheStoredFormatDoesNotDrift(t *testing.T) {
	const path = "testdata/facts.jsonl"
	facts := samples()
	if *update {
		var all []byte
		for _, f := range facts {
			all = append(append(all, encode(t, f)...), '\n')
		}
		require.NoError(t, os.WriteFile(path, all, 0o644))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(golden)), "\n")
	require.Len(t, lines, len(facts))

	var types []events.Type
	for i, f := range facts {
		require.JSONEq(t, lines[i], string(encode(t, f)))
		decoded, err := events.Decode([]byte(lines[i]))
		require.NoError(t, err)
		require.Equal(t, f, decoded)
		types = append(types, f.Data.FactType())
	}
	require.ElementsMatch(t, events.Types(), types)
}

func TestAPayloadComesBackByteForByteAndAtMostDoubles(t *testing.T) {
	empty := len(encode(t, events.Fact{Data: &events.DeliveryRequested{}}))
	check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("<>&\u2028\x7f\uFFFD")))).Draw(t, "text")
		text = strings.Map(func(r rune) rune { return max(r, '#') }, strings.ReplaceAll(text, `\`, `\\`))
		payload := rapid.StringOf(rapid.RuneFrom([]rune(" \t\r\n"))).Draw(t, "space") + `"` + text + `"`
		require.NoError(t, events.CheckPayload([]byte(payload), len(payload)))

		f := events.Fact{Data: &events.DeliveryRequested{Request: events.Request{Payload: payload}}}
		encoded := encode(t, f)
		require.LessOrEqual(t, len(encoded), empty+2*len(payload))
		decoded, err := events.Decode(encoded)
		require.NoError(t, err)
		require.Equal(t, f.Data, decoded.Data)

		var stock struct{ Data struct{ Payload string } }
		require.NoError(t, json.Unmarshal(encoded, &stock))
		require.Equal(t, payload, stock.Data.Payload)
	})
}

func TestABinaryAnswerStillMakesAReadableFact(t *testing.T) {
	f := events.New("acme", logID.String(), &events.DeliveryAttempted{Attempt: events.Attempt{Response: "\x00\xff"}})
	decoded, err := events.Decode(encode(t, f))
	require.NoError(t, err)
	require.Equal(t, &events.DeliveryAttempted{Attempt: events.Attempt{Response: "\x00\uFFFD"}}, decoded.Data)
}

func TestWhatALaterVersionAddsIsTolerated(t *testing.T) {
	stored := []byte(`{"type":"hookline.new.thing","dataversion":1,"extension":1,"data":{"z":1.10,"a":[]}}`)
	f, err := events.Decode(stored)
	require.NoError(t, err)
	clear(stored)
	require.Equal(t, events.Type("hookline.new.thing"), f.Data.FactType())
	require.Contains(t, string(encode(t, f)), `"data":{"z":1.10,"a":[]}`)

	f, err = events.Decode([]byte(`{"type":"hookline.setting.changed","data":{"name":"n","added":true}}`))
	require.NoError(t, err)
	require.Equal(t, &events.SettingChanged{Name: "n"}, f.Data)
}

func TestANewerFactIsToldFromABrokenOne(t *testing.T) {
	_, err := events.Decode([]byte(`{"type":"hookline.setting.changed","data":{"name":7},"dataversion":2}`))
	require.ErrorIs(t, err, events.ErrNewerFact)

	for _, text := range []string{``, `null`, `{}`, `[]`, `{"type":"hookline.setting.changed"}`, `{"type":"hookline.setting.changed","data":{"name":7}}`} {
		_, err := events.Decode([]byte(text))
		require.ErrorContains(t, err, "decode fact", text)
		require.NotErrorIs(t, err, events.ErrNewerFact)
	}
}

func FuzzDecode(f *testing.F) {
	for _, fact := range samples() {
		f.Add(encode(f, fact))
	}
	f.Add([]byte(`{"type":"x","data":null}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		fact, err := events.Decode(stored)
		if err != nil {
			return
		}
		events.Fold([]events.Fact{fact})
		encoded, err := fact.MarshalJSON()
		if err != nil {
			return // An offset can put a time outside the years of RFC 3339.
		}
		again, err := events.Decode(encoded)
		require.NoError(t, err)
		require.Equal(t, string(encoded), string(encode(t, again)))
	})
}
