package projector

import (
	"bytes"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func encode(t *testing.T, data events.Data) []byte {
	encoded, err := events.New("a", events.NewID().String(), data).MarshalJSON()
	require.NoError(t, err)
	return encoded
}

func largeRequest(tail string) events.Request {
	payload := strings.Repeat(`{"a":"é\\😀","payload":"x","webhook":{}}`+"\n\x00\u2028", 200) + tail
	return events.Request{EventID: `,"payload":`, Payload: payload, Webhook: events.WebhookRef{ID: events.NewID(), URL: `,"webhook":`}}
}

func TestTheDecoderAgreesWithDecode(t *testing.T) {
	request := func(tail string) []byte { return encode(t, &events.DeliveryRequested{Request: largeRequest(tail)}) }
	edited := func(from, to string) []byte { return bytes.Replace(request(""), []byte(from), []byte(to), 1) }
	var d decoder
	for i, encoded := range [][]byte{
		request(""), request("more"), request(`\`), request("\xff"),
		encode(t, &events.DeliveryRetryRequested{Request: largeRequest("")}),
		encode(t, &events.EventUnmatched{Payload: largeRequest("").Payload}),
		edited(`","webhook":`, `","traceparent":"between","webhook":`),
		edited(`"policyRevision":""`, `"payload":"second"`),
		edited(`"dataversion":1`, `"dataversion":99`),
		edited(`"policyRevision":`, `broken`),
	} {
		want, wantErr := events.Decode(encoded)
		for range 3 {
			fact, err := d.decode(encoded)
			require.Equal(t, wantErr, err, i)
			require.Equal(t, want, fact, i)
		}
	}
}

func TestTheRequestsOfAnEventShareALargePayload(t *testing.T) {
	var d decoder
	copies := map[*byte]bool{}
	for range 10 {
		fact, err := d.decode(encode(t, &events.DeliveryRequested{Request: largeRequest("")}))
		require.NoError(t, err)
		copies[unsafe.StringData(fact.Data.(*events.DeliveryRequested).Payload)] = true
	}
	require.Len(t, copies, 2, "the first request's, and that of all the others")
}
