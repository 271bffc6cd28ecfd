package query

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views"
)

// published returns all that the events' stream holds.
func (c client) published() (msgs []*jetstream.RawStreamMsg) {
	stream := c.service.cfg.Broker.Events
	state, err := stream.State(c.t.Context())
	require.NoError(c.t, err)
	for sequence := range state.LastSeq {
		msg, err := stream.GetMsg(c.t.Context(), sequence+1)
		require.NoError(c.t, err)
		msgs = append(msgs, msg)
	}
	return msgs
}

func TestDataIsPublishedByteForByte(t *testing.T) {
	c := start(t)
	payloads := []string{
		`{"z":1,"a":{"y":2,"b":3},"id":9007199254740993,"p":1.10,"s":"<b>&é😀\u0000"}`,
		"{ \"a\" : 1,\r\n\t\"a\": 1e999, \"type\": \"\\ud800\\/\" }", `null`, `""`, `-0.0`, `[ ]`,
	}
	var entries []string
	for _, payload := range payloads {
		entries = append(entries, `{"DATA": `+payload+` , "Type": "order.created"}`)
		c.with("Content-Type", "multipart/form-data; boundary=x").post("/API/event", "\uFEFF"+entries[len(entries)-1]+"\r\n").is(http.StatusAccepted)
	}
	c.post("/api/Event/Batch", "["+strings.Join(entries, ",")+"]").is(http.StatusAccepted)

	msgs := c.published()
	require.Len(t, msgs, 2*len(payloads))
	for i, msg := range msgs {
		require.Equal(t, payloads[i%len(payloads)], string(msg.Data))
		require.Equal(t, "hookline.publish.default.order.created", msg.Subject)
	}
}

func TestTheTraceContextIsPassedOn(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	c := start(t).with("Traceparent", trace)
	c.post("/api/Event", `{"type": "a", "data": 1}`).is(http.StatusAccepted)
	c.post("/api/Event/Batch", `[{"type": "a", "data": 1}]`).is(http.StatusAccepted)
	msgs := c.published()
	require.Equal(t, []string{trace, trace}, []string{msgs[0].Header.Get("traceparent"), msgs[1].Header.Get("traceparent")})
}

func TestRacingPublishesOfOneIDMakeOneEventAScheme(t *testing.T) {
	c := start(t)
	clients := []client{c, c.otherScheme()}
	receipts := make([]publish.Receipt, 40)
	var racers sync.WaitGroup
	for i := range receipts {
		racers.Go(func() {
			racer, body := clients[i%2], `{"type": "a", "data": 1, "id": 42}`
			if i%4 < 2 {
				racer, body = racer.with("Idempotency-Key", "42"), `{"type": "a", "data": 1}`
			}
			receipts[i] = read[publish.Receipt](racer.post("/api/Event", body).is(http.StatusAccepted))
		})
	}
	racers.Wait()
	var firsts [2]int
	for i, receipt := range receipts {
		require.Equal(t, "42", receipt.ID)
		if !receipt.Duplicate {
			firsts[i%2]++
		}
	}
	require.Equal(t, [2]int{1, 1}, firsts)
	require.Len(t, c.published(), 2)
}

func TestABatchWithAKeyCanBeSentAgain(t *testing.T) {
	c := start(t).with("Idempotency-Key", "k")
	const body = `[{"type": "a", "data": 1}, {"type": "a", "data": 2, "id": "own"}, {"type": "a", "data": 3}]`
	for _, again := range []bool{false, true} {
		require.Equal(t, []publish.Receipt{{ID: "k-0", Duplicate: again}, {ID: "own", Duplicate: again}, {ID: "k-2", Duplicate: again}},
			read[[]publish.Receipt](c.post("/api/Event/Batch", body)))
	}
}

func TestABadEventIsRefusedAndNothingIsStored(t *testing.T) {
	c := start(t)
	for body, want := range map[string]string{
		`{"type": "a"}`:                            "data: is required",
		`{"data": 1}`:                              "type: is required",
		`{"type": "a b", "data": 1}`:               `type: "a b" is not an event type`,
		`{"type": "hookline.test", "data": 1}`:     `type: the event type "hookline.test" is reserved`,
		`{"type": ["a"], "data": 1}`:               "type: must be a string, not an array",
		`{"type": "a", "data": 1, "Data": 2}`:      "Data: is given twice",
		`{"type": "a", "data": 1, "payload": 2}`:   "payload: is an unknown field; the fields are type, data, id",
		`{"type": "a", "data": 1, "id": "a\r\nb"}`: "id: the event id",
		`{"type": "a", "data": 1, "id": "\ud800"}`: "id: is not UTF-8",
		"{\"type\": \"a\", \"data\": \"\xff\"}":    "data: the payload is not JSON: it is not UTF-8",
	} {
		c.post("/api/Event", body).refused(http.StatusBadRequest, want)
		c.post("/api/Event/Batch", `[{"type": "a", "data": 1}, `+body+`]`).refused(http.StatusBadRequest, "[1]."+want)
	}
	c.with("Idempotency-Key", "b").post("/api/Event", `{"type": "a", "data": 1, "id": "a"}`).refused(http.StatusBadRequest, "Idempotency-Key")
	c.post("/api/Event/Batch", `[]`).refused(http.StatusBadRequest, "1 to 1000 events")
	c.post("/api/Event/Batch", `{"type": "a", "data": 1}`).refused(http.StatusBadRequest, "must be an array, not an object")
	c.post("/api/Event/Batch", `[{"type": "a", "data": 1}, {"type": "a", "data": {,}}]`).refused(http.StatusBadRequest, "not JSON", "[1].data")
	require.Empty(t, c.published())
}

func TestLimitsOnEventsAreExact(t *testing.T) {
	c := start(t)
	sized := func(n int) string { return `{"type": "a", "data": "` + strings.Repeat("x", n-2) + `"}` }
	several := func(n int, event string) string { return "[" + strings.Repeat(event+",", n-1) + event + "]" }
	c.post("/api/Event", sized(maxPayload)).is(http.StatusAccepted)
	c.post("/api/Event", sized(maxPayload+1)).refused(http.StatusRequestEntityTooLarge, "1048577 bytes")
	c.post("/api/Event/Batch", several(2, sized(maxPayload+1))).refused(http.StatusRequestEntityTooLarge, "[0].data")
	c.post("/api/Event/Batch", several(16, sized(maxPayload))).refused(http.StatusRequestEntityTooLarge, "16777216")
	require.Len(t, read[[]publish.Receipt](c.post("/api/Event/Batch", several(1000, sized(2)))), 1000)
	c.post("/api/Event/Batch", several(1001, sized(2))).refused(http.StatusBadRequest, "more than 1000")
}

func TestAnEventTellsWhatBecameOfIt(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	const id = "Shop/order 1+1.é?"
	requested := events.NewLog(events.DefaultScheme, hook.Request(id, "a", "1"))
	c.apply(requested, events.New(events.DefaultScheme, "lonely", &events.EventUnmatched{EventType: "b", Reason: "nobody", Payload: "2"}))

	require.Equal(t, []uuid.UUID{requested.ID}, read[views.Event](c.get("/api/Event/"+url.PathEscape(id)).is(http.StatusOK)).LogIDs)
	require.Equal(t, "nobody", read[views.Event](c.get("/api/Event/lonely").is(http.StatusOK)).Reason)
	c.get("/api/Event/%00").refused(http.StatusNotFound)
	c.otherScheme().get("/api/Event/lonely").refused(http.StatusNotFound, "lonely")
}

func BenchmarkPublish(b *testing.B) {
	service, err := New(testConfig(b))
	require.NoError(b, err)
	ln, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	brokertest.Run(b, func(ctx context.Context) error { return service.Serve(ctx, ln) })
	sender := &fasthttp.HostClient{Addr: ln.Addr().String()}
	defer sender.CloseIdleConnections()
	body := fmt.Sprintf(`{"type": "order.created", "data": {%s"total": 120}}`, strings.Repeat(`"name": "some text here", `, 39))

	b.SetParallelism(64)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		var request fasthttp.Request
		var response fasthttp.Response
		request.SetRequestURI("http://" + sender.Addr + "/api/Event")
		request.Header.SetMethod(http.MethodPost)
		request.Header.Set("Authorization", "Bearer "+adminToken)
		request.Header.Set("X-Scheme", events.DefaultScheme)
		request.SetBodyString(body)
		for pb.Next() {
			if err := sender.Do(&request, &response); err != nil || response.StatusCode() != http.StatusAccepted {
				b.Error(err, response.String())
				return
			}
		}
	})
}
