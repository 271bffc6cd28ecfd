package e2e_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

// TestTheDispatcherKeepsItsContract plays a script for each clause of a webhook's
// JSON contract. What it expects comes from that document alone.
func TestTheDispatcherKeepsItsContract(t *testing.T) {
	t.Parallel()
	policies := map[string]any{}
	for _, name := range policy.Presets() {
		preset, err := policy.Preset(name)
		require.NoError(t, err)
		policies[name] = scaledDown(preset)
	}
	for seed := range uint64(8) {
		policies[fmt.Sprint("seed ", seed)] = randomPolicy(rand.New(rand.NewPCG(seed, 4)))
	}
	s := harness.Start(t)
	all := map[string]func(*testing.T, *harness.Client){}
	for name, rules := range policies {
		all[name] = func(t *testing.T, c *harness.Client) {
			var terms contract.Contract
			hook := c.AddWebhook(harness.Refusing(t), object{"eventTypes": []string{"none"}, "policy": rules})
			c.Must(http.StatusOK, "GET", hook.Path()+"/Contract", nil, &terms)
			var trials []*trial
			for _, script := range scriptsFor(terms) {
				trials = append(trials, begin(t, c, rules, script))
			}
			for _, each := range trials {
				each.awaitEnd()
			}
			facts := s.Facts("hookline.log." + c.Scheme + ".>")
			letters := s.Facts("hookline.dead." + c.Scheme + ".*")
			for _, each := range trials {
				t.Run(fmt.Sprint(each.script), func(t *testing.T) { each.judge(t, terms, facts, letters) })
			}
			for _, each := range trials {
				each.judgeRedelivery(t, terms)
			}
		}
	}
	cases(t, s, all)
}

// scaledDown keeps a preset's shape, and brings a day's wait under a second.
func scaledDown(p policy.Policy) policy.Policy {
	shrink := func(d policy.Duration) policy.Duration {
		return policy.Duration(math.Log2(1+d.Std().Seconds())*40) * policy.Duration(time.Millisecond)
	}
	var before, after policy.Duration
	for i, wait := range p.Schedule {
		p.Schedule[i] = policy.MinWait + shrink(wait)
		before, after = before+wait, after+p.Schedule[i]
	}
	for i, most := range p.Jitter.PerWait {
		p.Jitter.PerWait[i] = shrink(most)
	}
	if before > 0 {
		p.DisableAfter.FailingFor = policy.Duration(float64(p.DisableAfter.FailingFor) / float64(before) * float64(after))
	}
	// Deadlines stay long enough that a busy machine does not miss them by itself.
	const deadline = policy.Duration(6 * time.Second)
	if p.ConnectTimeout == p.Timeout {
		p.ConnectTimeout = deadline
	} else {
		p.ConnectTimeout = deadline * 2 / 3
	}
	p.Timeout = deadline
	return p
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPolicy(random *rand.Rand) object {
	schedule, jitters := []string{}, []string{}
	for range pick(random, 0, 1, 2, 3, 3, 5) {
		schedule = append(schedule, fmt.Sprint(100+random.IntN(900), "ms"))
		jitters = append(jitters, fmt.Sprint(random.IntN(400), "ms"))
	}
	outcomes := object{"2xx": "acknowledge"}
	for _, key := range []string{"3xx", "4xx", "5xx", "timeout", "connection"} {
		outcomes[key] = pick(random, "retry", "retry", "retry", "fail", "disable")
	}
	for _, key := range []string{"204", "409", "410", "429", "503"} {
		if random.IntN(2) == 0 {
			outcomes[key] = pick(random, "retry", "retry", "fail", "disable", "acknowledge")
		}
	}
	rules := object{
		"timeout": "6s", "connectTimeout": pick(random, "4s", "6s"), "schedule": schedule, "jitter": pick[any](random, 0, 0.5, jitters),
		"outcomes": outcomes, "onExhausted": pick(random, "retain", "deadLetter", "discard"),
		"retryAfter": object{"on": pick(random, []string{"429", "503"}, []string{"4xx"}, []string{"5xx", "429"}), "beyondWindow": pick(random, "exhaust", "clamp")},
	}
	if random.IntN(2) == 0 {
		rules["window"] = pick(random, "1500ms", "8s")
	}
	if random.IntN(2) == 0 {
		rules["disableAfter"] = object{"consecutiveFailures": 2 + random.IntN(2), "failingFor": pick(random, "0s", "1s"), "action": pick(random, "disable", "delete")}
	}
	return rules
}

// reply is a status code, or one of the four ways to give none.
type reply struct {
	outcome string
	// retryAfter is in seconds.
	retryAfter int
}

const (
	hangUp, refuse, noHandshake, silence = "hang up", "refuse", "no handshake", "silence"
	longBody                             = 10_000
)

func (r reply) String() string {
	if r.retryAfter > 0 {
		return fmt.Sprintf("%s+%ds", r.outcome, r.retryAfter)
	}
	return r.outcome
}

// row names the reply as the table of outcomes does.
func (r reply) row() string {
	switch r.outcome {
	case hangUp, refuse, noHandshake:
		return "connection"
	case silence:
		return "timeout"
	}
	return r.outcome
}

// script holds the replies to a log's attempts. The last one repeats.
type script []reply

func (s script) at(attempt int) reply { return s[min(attempt, len(s))-1] }

func scriptsFor(terms contract.Contract) []script {
	ok := reply{outcome: "200"}
	scripts := []script{{{outcome: refuse}}}
	for _, row := range terms.Outcomes.Rows {
		first := reply{outcome: strings.Replace(row.Outcome, "xx", "02", 1)}
		switch row.Outcome {
		case "connection":
			first.outcome = hangUp
		case "timeout":
			first.outcome = silence
		}
		scripts = append(scripts, script{first, ok})
	}
	for _, code := range []string{"429", "500", "503"} {
		scripts = append(scripts, script{{outcome: code}}, script{{code, 2}, ok}, script{{code, 100_000}})
	}
	return append(scripts, script{{outcome: noHandshake}})
}

// trial is one event, sent to a webhook of its own whose receiver follows a script.
type trial struct {
	script   script
	client   *harness.Client
	receiver *harness.Receiver
	hook     harness.Webhook
	eventID  string
	verdict
}

func begin(t *testing.T, c *harness.Client, rules any, replies script) *trial {
	r := harness.NewReceiver(t, func(w http.ResponseWriter, r harness.Request) {
		switch reply := replies.at(r.Nth); reply.outcome {
		case hangUp:
			harness.Raw("")(w, r)
		case silence:
			<-r.Gone
		default:
			if reply.retryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(reply.retryAfter))
			}
			w.Header().Set("Location", "/elsewhere")
			code, _ := strconv.Atoi(reply.outcome)
			w.WriteHeader(code)
			_, _ = w.Write([]byte(strings.Repeat("a", longBody)))
		}
	})
	target := r.URL
	switch replies[0].outcome {
	case refuse:
		target = harness.Refusing(t)
	case noHandshake:
		target = "https://" + harness.Silent(t)
	}
	eventType := fmt.Sprint("trial-", rand.Uint64())
	hook := c.AddWebhook(target, object{"eventTypes": []string{eventType}, "policy": rules})
	return &trial{script: replies, client: c, receiver: r, hook: hook, eventID: c.Publish(eventType, `{"n": 1}`), verdict: verdict{t: t}}
}
