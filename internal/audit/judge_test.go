package audit

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

var (
	epoch   = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
)

const second = time.Second

// rules are three attempts, 10 s and 20 s apart, unless changes say otherwise.
func rules(t testing.TB, changes string) policy.Policy {
	p := policy.Default()
	for _, text := range []string{`{"preset": "standard", "schedule": ["10s", "20s"], "jitter": 0, "outcomes": {"400": "fail"}}`, cmp.Or(changes, "{}")} {
		var spec policy.Spec
		require.NoError(t, json.Unmarshal([]byte(text), &spec))
		var err error
		p, err = spec.Resolve(p)
		require.NoError(t, err)
	}
	return p
}

// story writes one log's facts as an honest dispatcher would, at the times that a test gives.
type story struct {
	rules    policy.Policy
	log      uuid.UUID
	facts    []events.Fact
	history  policy.History
	run      string
	attempts int
	// retryAfter comes with every answer.
	retryAfter string
}

func newStory(p policy.Policy) *story {
	s := &story{rules: p, log: events.NewID(), run: "first"}
	s.add(0, &events.DeliveryRequested{Request: events.Request{EventID: "e", Payload: "{}", PolicyRevision: p.Revision()}})
	return s
}

func (s *story) add(at time.Duration, data events.Data) uuid.UUID {
	id := events.NewID()
	s.facts = append(s.facts, events.Fact{ID: id, Time: epoch.Add(at), Scheme: "default", Subject: s.log.String(), Data: data})
	return id
}

func (s *story) send(at time.Duration, code int, trigger events.Trigger) *events.DeliveryAttempted {
	s.attempts++
	action := s.rules.ActionFor(policy.Outcome{StatusCode: code})
	data := &events.DeliveryAttempted{Action: action, Run: s.run, RetryAfter: s.retryAfter, AutomaticAttempts: s.history.Attempts}
	data.Attempt = events.Attempt{Trigger: trigger, StatusCode: &code, IsSuccessful: action == policy.Acknowledge, CreatedDate: epoch.Add(at)}
	data.Attempt.ID = s.add(at, data)
	return data
}

func (s *story) try(at time.Duration, code int) *events.DeliveryAttempted {
	if s.history.Attempts++; s.history.Attempts == 1 {
		s.history.FirstAttempt = epoch.Add(at)
	}
	data := s.send(at, code, events.Automatic)
	decision := s.rules.Decide(s.history, policy.Outcome{StatusCode: code, RetryAfter: s.retryAfter}, epoch.Add(at))
	data.NextAttemptDate, data.Clamped, s.history.Last = events.Instant(decision.Next), decision.Last, decision.Last
	return data
}

func (s *story) ask(at time.Duration) uuid.UUID { return s.add(at, &events.DeliveryRetryRequested{}) }

func (s *story) byHand(at time.Duration, code int, request uuid.UUID) {
	s.send(at, code, events.Manual).RequestID = request
}

func (s *story) end(at time.Duration, status events.Status) {
	s.add(at, &events.DeliveryFinished{Status: status, Attempts: s.attempts})
}

// crash starts a run that knows of this many automatic attempts.
func (s *story) crash(known int) { s.run, s.history.Attempts = s.run+"+", known }

func sealed(t testing.TB, key ed25519.PrivateKey, facts []events.Fact, policies ...policy.Policy) []byte {
	var file bytes.Buffer
	out := &chainWriter{w: &file}
	require.NoError(t, out.write("header", Header{Format: formatVersion, PublicKey: PublicHalf(key), CreatedDate: epoch}))
	for _, p := range policies {
		require.NoError(t, out.write("policy", policyLine{Revision: p.Revision(), Rules: p}))
	}
	for _, fact := range facts {
		require.NoError(t, out.write("fact", fact))
	}
	require.NoError(t, out.seal(Summary{Facts: len(facts)}, key))
	return file.Bytes()
}

func check(t testing.TB, contents ...[]byte) *Report {
	var files []File
	for i, content := range contents {
		files = append(files, File{string(rune('a' + i)), bytes.NewReader(content)})
	}
	report, err := Verify(t.Context(), nil, files...)
	require.NoError(t, err)
	return report
}

func TestEachRuleIsEnforced(t *testing.T) {
	const clamp = `{"window": "60s", "retryAfter": {"on": ["503"], "beyondWindow": "clamp"}}`
	for name, c := range map[string]struct {
		policy string
		tell   func(*story)
		want   []Rule
	}{
		"an attempt past the schedule": {"", func(s *story) {
			s.try(0, 500)
			s.try(10*second, 500)
			s.try(30*second, 500)
			s.try(90*second, 500)
		}, []Rule{TooMany}},
		"one past the schedule, though after a crash": {`{"schedule": []}`, func(s *story) { s.try(0, 500); s.crash(1); s.try(second, 500) }, []Rule{TooMany}},
		"the same attempt twice in one run":           {"", func(s *story) { s.try(0, 500); s.history.Attempts = 0; s.try(second, 500) }, []Rule{TooMany}},
		"after a permanent failure":                   {"", func(s *story) { s.try(0, 400); s.try(10*second, 500) }, []Rule{TooMany}},
		"after being skipped":                         {"", func(s *story) { s.try(0, 500); s.end(second, events.Skipped); s.try(10*second, 500) }, []Rule{TooMany}},
		"after the clamped last one": {clamp, func(s *story) {
			s.retryAfter = "999"
			s.try(0, 503)
			s.try(60*second, 503)
			s.try(61*second, 503)
		}, []Rule{TooMany}},
		"one manual retry twice":    {"", func(s *story) { id := s.ask(0); s.byHand(second, 500, id); s.byHand(2*second, 500, id) }, []Rule{TooMany}},
		"early by 5 ms":             {"", func(s *story) { s.try(0, 500); s.try(10*second-5*time.Millisecond, 200) }, []Rule{TooEarly}},
		"before the clamped time":   {clamp, func(s *story) { s.retryAfter = "999"; s.try(0, 503); s.try(30*second, 200) }, []Rule{TooEarly}},
		"after success":             {"", func(s *story) { s.try(0, 200); s.end(0, events.Delivered); s.try(10*second, 200) }, []Rule{AfterSuccess}},
		"after a manual success":    {"", func(s *story) { s.try(0, 500); s.byHand(2*second, 200, s.ask(second)); s.try(10*second, 200) }, []Rule{AfterSuccess}},
		"a manual one unasked":      {"", func(s *story) { s.try(0, 200); s.ask(second); s.byHand(2*second, 200, uuid.New()) }, []Rule{Unrequested}},
		"after the window":          {`{"window": "15s"}`, func(s *story) { s.try(0, 500); s.try(16*second, 200) }, []Rule{AfterWindow}},
		"Retry-After undercut":      {"", func(s *story) { s.retryAfter = "60"; s.try(0, 503); s.try(59*second, 200) }, []Rule{RetryAfter}},
		"a Retry-After date":        {"", func(s *story) { s.retryAfter = "Sun, 01 Mar 2026 00:01:00 GMT"; s.try(0, 429); s.try(20*second, 200) }, []Rule{RetryAfter}},
		"a failure called success":  {"", func(s *story) { s.try(0, 500).Attempt.IsSuccessful = true }, []Rule{WrongAction}},
		"410 retried":               {"", func(s *story) { s.try(0, 410).Action = policy.Retry }, []Rule{WrongAction}},
		"a wait too long":           {"", func(s *story) { s.try(0, 500).NextAttemptDate = epoch.Add(time.Hour) }, []Rule{WrongWait}},
		"a clamp without cause":     {clamp, func(s *story) { s.try(0, 503).Clamped = true }, []Rule{WrongWait}},
		"giving up":                 {"", func(s *story) { s.try(0, 500).NextAttemptDate = time.Time{} }, []Rule{WrongEnding}},
		"exhausted with one due":    {"", func(s *story) { s.try(0, 500); s.end(second, events.Exhausted) }, []Rule{WrongEnding}},
		"delivered without success": {"", func(s *story) { s.try(0, 400); s.end(0, events.Delivered) }, []Rule{WrongEnding}},
		"failed without an attempt": {"", func(s *story) { s.end(0, events.Failed) }, []Rule{WrongEnding}},
		"sent with nothing to send": {"", func(s *story) {
			s.facts[0].Data.(*events.DeliveryRequested).TransformError = "no such key"
			s.try(0, 200)
		}, []Rule{TooMany}},
		"failed on a retry": {"", func(s *story) { s.try(0, 500); s.end(0, events.Failed) }, []Rule{WrongEnding}},
		"not discarded":     {`{"schedule": [], "onExhausted": "discard"}`, func(s *story) { s.try(0, 500); s.end(0, events.Exhausted) }, []Rule{WrongEnding}},
		"no policy":         {"", func(s *story) { s.rules = policy.Default() }, []Rule{UnknownPolicy}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(rules(t, c.policy))
			c.tell(s)
			report := check(t, sealed(t, testKey, s.facts, s.rules))
			var got []Rule
			for _, b := range report.Breaches {
				got = append(got, b.Rule)
				require.Equal(t, Place{"a", len(s.facts) + 2}, b.Place, "the last fact is at fault")
				require.Equal(t, s.log, b.LogID)
			}
			require.Equal(t, c.want, got, "%+v", report.Breaches)
			require.False(t, report.Passed())
		})
	}
}

func TestWhatIsNoBreachIsCountedApart(t *testing.T) {
	type counts struct{ repeats, late, partial, open int }
	for name, c := range map[string]struct {
		policy string
		tell   func(*story)
		want   counts
	}{
		"a manual retry after success": {"", func(s *story) { s.try(0, 200); s.end(0, events.Delivered); s.byHand(2*second, 500, s.ask(second)) }, counts{}},
		"a manual one between two":     {"", func(s *story) { s.try(0, 500); s.byHand(9*second, 500, s.ask(second)); s.try(10*second, 200) }, counts{}},
		"a window that closed":         {`{"window": "15s"}`, func(s *story) { s.try(0, 500); s.end(16*second, events.Exhausted) }, counts{}},
		"Retry-After on another code":  {"", func(s *story) { s.retryAfter = "60"; s.try(0, 500); s.try(10*second, 200) }, counts{}},
		"an attempt made again":        {"", func(s *story) { s.try(0, 500); s.crash(0); s.try(second, 500); s.try(10*second, 200) }, counts{repeats: 1}},
		"an ended log sent again":      {"", func(s *story) { s.try(0, 200); s.end(0, events.Delivered); s.crash(0); s.try(second, 200) }, counts{repeats: 1}},
		"a skipped log sent later":     {"", func(s *story) { s.end(0, events.Skipped); s.try(second, 200) }, counts{repeats: 1}},
		"a manual retry made again":    {"", func(s *story) { id := s.ask(0); s.byHand(0, 200, id); s.crash(0); s.byHand(second, 200, id) }, counts{repeats: 1}},
		"lateness":                     {"", func(s *story) { s.try(2*second, 500); s.try(60*second, 200) }, counts{late: 2}},
		"a log that waits":             {"", func(s *story) { s.try(0, 500) }, counts{open: 1}},
		"a start outside the range":    {"", func(s *story) { s.try(0, 500); s.try(10*second, 200); s.facts = s.facts[2:] }, counts{partial: 1}},
		"a purged attempt":             {"", func(s *story) { s.try(0, 500); s.try(10*second, 200); s.facts = slices.Delete(s.facts, 1, 2) }, counts{partial: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(rules(t, c.policy))
			c.tell(s)
			r := check(t, sealed(t, testKey, s.facts, s.rules))
			require.True(t, r.Passed(), "%+v", r.Breaches)
			require.Equal(t, c.want, counts{r.Repeats, r.Late, r.PartialLogs, r.OpenLogs})
		})
	}
}

func TestTheVerdictDependsOnNeitherOrderNorCopiesNorMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var policies []policy.Policy
	for _, changes := range []string{
		`{"jitter": 1}`, `{"jitter": 1, "window": "35s"}`, `{"jitter": 0.5, "window": "35s", "retryAfter": {"on": ["503"], "beyondWindow": "clamp"}}`,
		`{"jitter": 1, "schedule": ["20h", "30h"], "retryAfter": {"on": ["503"], "beyondWindow": "clamp"}}`, `{"jitter": 1, "schedule": ["20h", "30h"]}`,
	} {
		policies = append(policies, rules(t, changes))
	}
	const logs, cheats = 1000, 10
	var facts []events.Fact
	for i := range logs {
		s := newStory(policies[i%len(policies)])
		for due := epoch; !due.IsZero(); {
			s.history.Draw, s.retryAfter = random.Float64(), []string{"", "3", "15", "100000", "9999999999", "soon"}[random.IntN(6)]
			due = s.try(due.Sub(epoch), []int{200, 400, 500, 503, 503, 503}[random.IntN(6)]).NextAttemptDate
		}
		if i < cheats {
			s.byHand(time.Hour, 500, uuid.New())
		}
		facts = append(facts, s.facts...)
	}
	facts = append(facts, facts[:len(facts)/3]...)
	random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
	file := sealed(t, testKey, facts, policies...)

	report := check(t, file)
	require.Equal(t, cheats, report.BreachCount, "%+v", report.Breaches)
	require.Equal(t, logs, report.Logs)
	require.Zero(t, report.Repeats+report.Late+report.OpenLogs)

	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	spilled, err := verify(t.Context(), nil, []File{{"a", bytes.NewReader(file)}}, 700)
	require.NoError(t, err)
	require.Equal(t, report, spilled)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}
