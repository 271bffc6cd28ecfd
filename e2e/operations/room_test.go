package operations_test

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	tinyDisk = 100 << 20
	// tinyFloor is where that disk refuses events.
	tinyFloor = 32 << 20
	fanOut    = 20
)

var largePayload = strconv.Quote(strings.Repeat("x", 100<<10))

// crowded is a server on a tiny disk, whose webhooks all deliver to one receiver.
type crowded struct {
	*harness.Server
	t        *testing.T
	disk     *harness.Disk
	receiver *harness.Receiver
	hooks    []harness.Webhook
	accepted []string
}

func startCrowded(t *testing.T, webhooks int, fields harness.Object) *crowded {
	c := &crowded{t: t, disk: harness.NewDisk(t, tinyDisk), receiver: harness.NewReceiver(t, harness.Statuses(200))}
	c.Server = harness.Start(t, harness.OnDisk(c.disk))
	for i := range webhooks {
		c.hooks = append(c.hooks, c.AddWebhook(fmt.Sprint(c.receiver.URL, "/", i), fields))
	}
	return c
}

// publish sends one batch of events of 100 KiB.
func (c *crowded) publish(count int) {
	c.t.Helper()
	var batch []harness.Object
	for range count {
		id := fmt.Sprint("batch-", len(c.accepted))
		c.accepted = append(c.accepted, id)
		batch = append(batch, harness.Object{"id": id, "type": "a", "data": strings.Repeat("x", 100<<10)})
	}
	c.Must(http.StatusAccepted, "POST", "/api/Event/Batch", batch, nil)
}

// publishUntilRefused leaves room for few events, since each is delivered many times. Their requests are still more than the disk holds.
func (c *crowded) publishUntilRefused() {
	c.t.Helper()
	c.disk.Fill(tinyFloor + 8<<20)
	c.publish(16)
	c.AwaitOutput("refusing new events")
	c.Must(http.StatusServiceUnavailable, "POST", "/api/Event", `{"type":"a","data":1}`, nil)
	c.AwaitOutput("fan-out waits for room")
}

func (c *crowded) shortenRetention() {
	c.t.Helper()
	c.Must(http.StatusOK, "PUT", "/api/Setting/WebhookLogRetention", harness.Object{"value": "100ms"}, nil)
}

// awaitAll waits for as long as deliveries go on, until every webhook has had every accepted event.
func (c *crowded) awaitAll() {
	c.t.Helper()
	missing := func() (count int) {
		got := map[string]bool{}
		for _, request := range c.receiver.Requests() {
			got[request.EventID()+request.Target] = true
		}
		for _, id := range c.accepted {
			for i := range c.hooks {
				if !got[fmt.Sprint(id, "/", i)] {
					count++
				}
			}
		}
		return count
	}
	for left := missing(); left > 0; left = missing() {
		harness.Until(c.t, fmt.Sprint("one of the last ", left, " deliveries"), func() bool { return missing() < left })
	}
}

func (c *crowded) requireNoFailedWrite() {
	c.t.Helper()
	require.NotRegexp(c.t, "no space left|database or disk is full", c.Output())
}

func TestAShorterRetentionMakesRoomForAHeldFanOut(t *testing.T) {
	t.Parallel()
	for name, shorten := range map[string]func(*crowded){
		"the setting": (*crowded).shortenRetention,
		"the flag":    func(c *crowded) { c.Crash(harness.Flag("webhook-log-retention", "100ms")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCrowded(t, fanOut, nil)
			c.publishUntilRefused()
			shorten(c)
			c.awaitAll()
			c.disk.Clear()
			awaitReadiness(t, c.Client, http.StatusOK, "ok")
			c.requireNoFailedWrite()
		})
	}
}

func TestTheReserveMakesRoomOnADiskThatSomethingElseHasFilled(t *testing.T) {
	t.Parallel()
	for name, shorten := range map[string]func(*crowded){
		"the setting": func(c *crowded) {
			c.Signal(syscall.SIGSTOP) // Or a slow filler would take the reserve too, once that is given up.
			c.disk.Fill(0)
			c.Signal(syscall.SIGCONT)
			harness.Until(c.t, "the setting to be taken", func() bool {
				answer, _ := c.Try("PUT", "/api/Setting/WebhookLogRetention", harness.Object{"value": "100ms"})
				return answer.Status == http.StatusOK
			})
		},
		"the flag": func(c *crowded) {
			c.Kill()
			c.disk.Fill(0)
			c.Start(harness.Flag("webhook-log-retention", "100ms"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCrowded(t, fanOut, nil)
			c.publishUntilRefused()
			shorten(c)
			c.awaitAll()
		})
	}
}

// fitsTwice is a number of events whose requests the tiny disk holds twice, but not five times.
const fitsTwice = 9

// lockViews holds SQLite's write lock, as another program's open transaction would.
func (c *crowded) lockViews() (unlock func()) {
	c.t.Helper()
	const writeLockByte = 120
	index, err := os.OpenFile(fmt.Sprintf("/proc/%d/root%s/views.db-shm", c.PID(), c.Dir), os.O_RDWR, 0)
	require.NoError(c.t, err)
	unlock = func() { _ = index.Close() }
	c.t.Cleanup(unlock)
	require.NoError(c.t, syscall.FcntlFlock(index.Fd(), syscall.F_SETLKW, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: writeLockByte, Len: 1}))
	return unlock
}

func TestDeliveriesGoOnWithoutTheViewsWhileThereIsRoomToCatchUp(t *testing.T) {
	t.Parallel()
	c := startCrowded(t, fanOut, nil)
	unlock := c.lockViews()
	c.publish(fitsTwice)
	c.awaitAll()
	require.Zero(t, c.Count(""))

	c.publish(fitsTwice + 3)
	c.AwaitOutput("fan-out waits for room")
	unlock()
	c.shortenRetention()
	c.awaitAll()
	c.requireNoFailedWrite()
}

func TestAReceiverThatHangsHoldsNoFanOutOnASmallDisk(t *testing.T) {
	t.Parallel()
	c := startCrowded(t, fanOut, nil)
	released := make(chan struct{})
	defer close(released)
	hung := harness.NewReceiver(t, func(http.ResponseWriter, harness.Request) { <-released })
	c.AddWebhook(hung.URL, harness.Object{"policy": harness.Object{"timeout": "10m"}})
	c.publish(fitsTwice)
	c.awaitAll()
	hung.Await(fitsTwice)
}

func TestOneEventGoesToMoreWebhooksThanTheDiskHolds(t *testing.T) {
	t.Parallel()
	const free, payload = tinyFloor + 8<<20, 500 << 10
	c := startCrowded(t, free/payload+1, nil) // Their requests alone are more than all that is free.
	c.disk.Fill(free)
	c.accepted = append(c.accepted, c.Publish("a", strconv.Quote(strings.Repeat("x", payload))))
	c.AwaitOutput("fan-out waits for room")
	c.shortenRetention()
	c.awaitAll()
	c.requireNoFailedWrite()
}

func TestOpenLogsAreCarriedOnAFullDisk(t *testing.T) {
	t.Parallel()
	c := startCrowded(t, fanOut, harness.Object{"status": "paused", "policy": harness.Object{"schedule": []string{"200ms"}}})
	c.receiver.Play(harness.ByAttempt(503, 200))
	c.publishUntilRefused()
	c.shortenRetention()
	c.AwaitOutput("removed expired data")
	for _, hook := range c.hooks {
		c.Change(hook, harness.Object{"status": "active"})
	}
	c.awaitAll()
	c.requireNoFailedWrite()
}

func TestRetriesAndDeadLettersDoNotFillTheDisk(t *testing.T) {
	t.Parallel()
	c := startCrowded(t, fanOut, harness.Object{"policy": harness.Object{"schedule": []string{"200ms"}, "onExhausted": "deadLetter"}})
	c.receiver.Play(harness.Statuses(503))
	c.publishUntilRefused()
	c.shortenRetention()
	c.awaitAll()
	c.requireNoFailedWrite()
}

func TestManualRetriesStopAtAFullDisk(t *testing.T) {
	t.Parallel()
	c := startCrowded(t, 1, harness.Object{"policy": harness.Object{"schedule": []string{}}})
	c.receiver.Play(harness.Statuses(503))
	for range 40 {
		c.Publish("a", largePayload)
	}
	logs := c.AwaitLogs(40, "status==exhausted")

	var refused harness.Answer
	harness.Until(t, "Recover to be refused", func() bool {
		refused, _ = c.Try("POST", c.hooks[0].Path()+"/Recover", harness.Object{"since": "2020-01-01T00:00:00Z"})
		return refused.Status != http.StatusAccepted
	})
	require.Equal(t, http.StatusServiceUnavailable, refused.Status)
	require.Contains(t, string(refused.Body), "storage is full")
	c.disk.Fill(tinyFloor / 2)
	c.Must(http.StatusServiceUnavailable, "POST", "/api/WebhookLog/RetryWebhook", []string{logs[0].ID.String()}, nil)
	c.disk.Clear()
	c.shortenRetention()
	awaitReadiness(t, c.Client, http.StatusOK, "ok")
	c.requireNoFailedWrite()
}
