package e2e_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// publishThroughCrashes publishes 0, 1, 2 and so on, each batch until it is accepted. stop returns the count.
func publishThroughCrashes(t *testing.T, c *harness.Client, eventType string, size int) (stop func() int) {
	var stopped atomic.Bool
	var publishing sync.WaitGroup
	count := 0
	publishing.Go(func() {
		for accepted := true; t.Context().Err() == nil && (!accepted || !stopped.Load()); time.Sleep(40 * time.Millisecond) {
			var batch []object
			for n := count; n < count+size; n++ {
				batch = append(batch, object{"type": eventType, "id": fmt.Sprint(eventType, "-", n), "data": n})
			}
			answer, err := c.Try("POST", "/api/Event/Batch", batch)
			if accepted = err == nil && answer.Status == http.StatusAccepted; accepted {
				count += size
			}
		}
	})
	return func() int {
		stopped.Store(true)
		publishing.Wait()
		return count
	}
}

func TestKill9UnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	for seed, durability := range []string{"disk", "os"} {
		t.Run(durability, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.Raced(), harness.Flag("durability", durability))
			load := []string{"load"}
			healthy, _ := receive(t, s.Client, harness.Statuses(200), object{"eventTypes": load})
			narrow, _ := receive(t, s.Client, func(http.ResponseWriter, harness.Request) { time.Sleep(20 * time.Millisecond) },
				object{"eventTypes": load, "maxConcurrency": 3})
			flaky, _ := receive(t, s.Client, harness.Statuses(500, 500, 200), object{"eventTypes": load, "policy": waits("300ms", "1s")})
			dead, deadHook := receive(t, s.Client, harness.Statuses(500), object{"eventTypes": load, "policy": waits("1s")})
			ordered, _ := receive(t, s.Client, func(w http.ResponseWriter, r harness.Request) {
				if n, _ := strconv.Atoi(r.Body); n%25 == 0 && r.Nth == 1 {
					w.WriteHeader(http.StatusInternalServerError)
				}
			}, object{"eventTypes": []string{"step"}, "ordered": true, "policy": waits("100ms")})

			stopLoad, stopSteps := publishThroughCrashes(t, s.Client, "load", 4), publishThroughCrashes(t, s.Client, "step", 1)
			random := rand.New(rand.NewPCG(uint64(seed), 9))
			for range 5 {
				time.Sleep(time.Duration(100+random.IntN(2400)) * time.Millisecond)
				s.Crash()
			}
			loaded, steps := stopLoad(), stopSteps()
			require.Positive(t, loaded)

			logs := s.AwaitLogs(4*loaded+steps, "inProgress==false")
			require.Equal(t, 4*loaded+steps, s.Count(""), "one log for each event and webhook")
			s.RequireCounted(logs)
			for _, r := range []*harness.Receiver{healthy, narrow, flaky, dead} {
				require.Equal(t, upTo(loaded), slices.Compact(slices.Sorted(slices.Values(numbers(t, r.Requests())))))
			}
			require.Equal(t, upTo(steps), slices.Compact(numbers(t, ordered.Requests())), "a repeat may only follow its own first copy")

			for _, log := range logs {
				if log.WebhookID == deadHook.ID {
					require.Equal(t, events.Exhausted, log.Status)
					require.Len(t, log.WebhookAttempts, 2, log.ID)
					require.GreaterOrEqual(t, log.WebhookAttempts[1].CreatedDate.Sub(ended(log.WebhookAttempts[0])), time.Second-time.Millisecond)
					continue
				}
				require.Equal(t, events.Delivered, log.Status)
				require.Equal(t, len(log.WebhookAttempts)-1, slices.Index(codes(log), 200), "log %s: nothing follows a recorded success", log.ID)
			}
		})
	}
}

func TestAWaitingRetryKeepsItsTimeThroughKill9(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Raced())
	restarted := make(chan struct{})
	r, _ := receive(t, s.Client, func(w http.ResponseWriter, r harness.Request) {
		if r.Nth == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			gated(restarted, harness.Statuses(200))(w, r) // On a slow machine a retry is due before the last crash.
		}
	}, object{"policy": waits("12s")})
	settled := s.Publish("a", "1")
	s.AwaitLog(settled, events.Retrying, 1)

	// The second is killed the moment that its failure is in the record, about when it goes to the work queue.
	_, js := s.Auditor()
	record, err := js.Stream(t.Context(), events.LogStream)
	require.NoError(t, err)
	fresh := s.Publish("a", "2")
	for deadline := time.Now().Add(harness.Patience); ; {
		m, err := record.GetLastMsgForSubject(t.Context(), "hookline.log.default.delivery.attempted")
		require.NoError(t, err)
		if bytes.Contains(m.Data, []byte(fresh)) {
			break
		}
		require.True(t, time.Now().Before(deadline), "no attempt was recorded")
	}
	s.Crash()
	s.Kill()
	before := len(r.Requests())
	close(restarted)
	s.Start()

	for _, id := range []string{settled, fresh} {
		log := s.AwaitLog(id, events.Delivered, 1)
		require.Equal(t, []int{500, 200}, codes(log))
		requireNotEarly(t, ended(log.WebhookAttempts[0]).Add(12*time.Second-time.Millisecond), log.WebhookAttempts[1].CreatedDate)
	}
	require.Len(t, r.Requests(), before+2)
}

func TestAnAttemptThatKill9CutsOffIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Raced())
	hangOn := func(nth, then int) harness.Script {
		return func(w http.ResponseWriter, r harness.Request) {
			switch {
			case r.Nth < nth:
				w.WriteHeader(http.StatusInternalServerError)
			case r.Nth == nth:
				<-r.Gone
			default:
				w.WriteHeader(then)
			}
		}
	}
	hook := func(name string, script harness.Script, rules object) (*harness.Receiver, string) {
		r, _ := receive(t, s.Client, script, object{"eventTypes": []string{name}, "policy": rules})
		return r, s.Publish(name, "1")
	}
	manual, manualID := hook("manual", hangOn(2, 200), waits())
	s.Retry(s.AwaitLog(manualID, events.Exhausted, 1).ID)
	only, onlyID := hook("only", hangOn(1, 200), waits())
	last, lastID := hook("last", hangOn(3, 503), waits("100ms", "100ms"))
	manual.Await(2)
	only.Await(1)
	last.Await(3)

	s.Crash()
	require.Equal(t, []int{200}, codes(s.AwaitLog(onlyID, events.Delivered, 1)))
	require.Equal(t, []int{500, 500, 503}, codes(s.AwaitLog(lastID, events.Exhausted, 3)))
	require.Equal(t, []int{500, 200}, codes(s.AwaitLog(manualID, events.Delivered, 2)))
}

func TestAManualRetrySurvivesKill9BeforeItIsSent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Raced())
	r, hook := receive(t, s.Client, harness.Statuses(500, 200), object{"policy": "github"})
	id := s.Publish("a", "1")
	log := s.AwaitLog(id, events.Exhausted, 1)
	s.Change(hook, object{"status": "paused"})
	s.Retry(log.ID)
	s.Crash()
	s.Change(hook, object{"status": "active"})
	require.Equal(t, events.Manual, s.AwaitLog(id, events.Delivered, 2).WebhookAttempts[1].Trigger)
	requireNoMore(t, r, 2, time.Now().Add(3*time.Second))
}
