package operations_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

const smallDisk = 128 << 20

func TestANearlyFullDiskRefusesEventsAndFinishesDeliveries(t *testing.T) {
	t.Parallel()
	disk := harness.NewDisk(t, smallDisk)
	s := harness.Start(t, harness.OnDisk(disk))
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	hook := s.AddWebhook(receiver.URL, harness.Object{"status": "paused"})
	owed := s.Publish("a", "1")
	s.AwaitLog(owed, events.Pending, 0)
	_, js := s.Publisher()
	overNATS := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		_, err := js.Publish(ctx, events.PublishSubject("default", "a"), []byte("2"), jetstream.WithMsgID("nats"))
		return err
	}

	disk.Fill(smallDisk / 20)
	s.AwaitOutput("refusing new events")
	awaitReadiness(t, s.Client, http.StatusServiceUnavailable, "disk is full")
	refused := s.Must(http.StatusServiceUnavailable, "POST", "/api/Event", `{"type":"a","data":3}`, nil)
	require.Contains(t, string(refused.Body), "the disk or JetStream's storage is full")
	require.ErrorContains(t, overNATS(), "Hookline's disk is full")
	s.Change(hook, harness.Object{"status": "active"})
	s.AwaitLog(owed, events.Delivered, 1)

	s.Crash()
	s.Must(http.StatusServiceUnavailable, "POST", "/api/Event", `{"type":"a","data":3}`, nil)
	_, js = s.Publisher()
	disk.Clear()
	awaitReadiness(t, s.Client, http.StatusOK, "ok")
	require.NoError(t, overNATS())
	s.AwaitLog("nats", events.Delivered, 1)
	require.NotContains(t, bodies(receiver.Requests()), "3")
	require.NotContains(t, s.Output(), "restarting")
}

func TestWritesThatFailOnAFullDiskLoseNothing(t *testing.T) {
	t.Parallel()
	for _, durability := range []string{"disk", "os"} {
		t.Run(durability, func(t *testing.T) {
			t.Parallel()
			disk := harness.NewDisk(t, smallDisk)
			s := harness.Start(t, harness.OnDisk(disk), harness.Flag("durability", durability))
			receiver := harness.NewReceiver(t, harness.Statuses(503, 200))
			hook := s.AddWebhook(receiver.URL, harness.Object{"policy": harness.Object{"schedule": []string{"200ms", "200ms"}}})
			stop := publishUntilStopped(t, s, receiver)

			for round := 1; round <= 2; round++ {
				receiver.Await(len(receiver.Requests()) + 100)
				failures := strings.Count(s.Output(), "ritical write error")
				disk.Fill(smallDisk / 3) // The rest then goes before the floor has stopped the publisher, most times.
				harness.Until(t, "a write to fail", func() bool {
					disk.Fill(0)
					_, _ = s.Try("PATCH", hook.Path(), harness.Object{"description": rand.Text()})
					return strings.Count(s.Output(), "ritical write error") > failures
				})
				awaitReadiness(t, s.Client, http.StatusServiceUnavailable, "disk is full")
				disk.Clear()
				awaitReadiness(t, s.Client, http.StatusOK, "ok")
			}

			accepted := stop()
			// A failed write can be told late, and bring one more restart. The port is the same after each.
			harness.Until(t, "NATS to take an event", func() bool { return publishOverNATS(t, s, "last") == nil })
			s.AwaitLog("last", events.Delivered, 1)
			harness.Until(t, "every log to end", func() bool { return s.Count("inProgress==true") == 0 })
			delivered := map[string]int{}
			for _, log := range s.Logs("status==delivered") {
				delivered[log.EventID]++
			}
			for _, id := range accepted {
				require.Equal(t, 1, delivered[id], "delivered logs of event %s", id)
			}
		})
	}
}

func publishOverNATS(t *testing.T, s *harness.Server, id string) error {
	conn, err := nats.Connect(s.NATSAddr, nats.UserInfo("publisher", harness.PublisherPassword))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.Publish(t.Context(), events.PublishSubject("default", "a"), []byte("0"), jetstream.WithMsgID(id))
	}
	return err
}

// publishUntilStopped sends small batches, of which each is given up if it is refused.
// It stays a little ahead of the receiver, so that a slow machine is left no more to do than a quick one.
func publishUntilStopped(t *testing.T, s *harness.Server, receiver *harness.Receiver) (stop func() (accepted []string)) {
	var stopped atomic.Bool
	var publishing sync.WaitGroup
	var accepted []string
	publishing.Go(func() {
		for n, tick := 0, time.Tick(25*time.Millisecond); !stopped.Load(); n++ {
			if <-tick; len(accepted) > len(receiver.Firsts())+100 {
				continue
			}
			var ids []string
			var batch []harness.Object
			for i := range 1 + n%12 { // Both single writes and atomic batches.
				ids = append(ids, fmt.Sprint(n, "-", i))
				batch = append(batch, harness.Object{"id": ids[i], "type": "a", "data": strings.Repeat("x", 500)})
			}
			if answer, _ := s.Try("POST", "/api/Event/Batch", batch); answer.Status == http.StatusAccepted {
				accepted = append(accepted, ids...)
			}
		}
	})
	stop = func() []string {
		stopped.Store(true)
		publishing.Wait()
		return accepted
	}
	t.Cleanup(func() { stop() })
	return stop
}

func TestAStartOnAFullDiskWithoutAReserveWaitsForRoom(t *testing.T) {
	t.Parallel()
	disk := harness.NewDisk(t, smallDisk)
	s := harness.Start(t, harness.OnDisk(disk))
	hook := s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, harness.Object{"status": "paused"})
	owed := s.Publish("a", "1")
	disk.Fill(0)
	s.AwaitOutput("gave up the reserve")
	s.Kill()
	disk.Fill(0)

	p := disk.Spawn(harness.Binary(t), s.Args()...)
	c := clientOf(t, p, "waiting for room on the data dir's disk")
	awaitReadiness(t, c, http.StatusServiceUnavailable, "waiting for room")
	disk.Clear()
	awaitReadiness(t, c, http.StatusOK, "ok")
	c.Change(hook, harness.Object{"status": "active"})
	c.AwaitLog(owed, events.Delivered, 1)
	p.Stop()
}
