package audit

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/services/dispatcher"
)

func TestTheDispatchersOwnRecordConforms(t *testing.T) {
	// The receiver answers with its path's status, and /500 relents at the third attempt.
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		if status == 500 && r.Header.Get("Hookline-Attempt") == "3" {
			status = 200
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(status)
	}))
	defer receiver.Close()
	r := newRig(t)
	e := r.exporter()
	addresses, err := guard.New([]string{"127.0.0.0/8"})
	require.NoError(t, err)
	client := httpsender.New(httpsender.Config{Guard: addresses})
	defer client.Close()
	service, err := dispatcher.New(dispatcher.Config{Broker: r.Broker, Registry: e.Registry, Payloads: r.Payloads, Destination: client, Metrics: metrics.New(), Log: zerolog.Nop()})
	require.NoError(t, err)
	defer brokertest.Run(t, service.Run)()

	const quick, each = `{"schedule": ["100ms", "150ms"], "jitter": 0.5`, 5
	cases := [][2]string{
		{"200", quick + `}`}, {"400", quick + `, "onExhausted": "deadLetter"}`}, {"410", quick + `}`}, {"500", quick + `}`},
		{"502", quick + `, "onExhausted": "discard"}`}, {"502", quick + `, "window": "200ms"}`}, {"503", quick + `}`},
		{"503", quick + `, "window": "500ms"}`}, {"503", quick + `, "window": "500ms", "retryAfter": {"on": ["503"], "beyondWindow": "clamp"}}`},
	}
	var requests []events.Fact
	for _, c := range cases {
		hook := registrytest.Webhook(t, e.Registry, registry.Draft{URL: receiver.URL + "/" + c[0], Policy: rules(t, c[1])})
		for range each {
			requests = append(requests, events.NewLog(events.DefaultScheme, hook.Request("e", "order.created", "{}")))
		}
	}
	await := func(done func(*Report) bool) (report *Report) {
		require.Eventually(t, func() bool {
			report = check(t, export(t, e, everything, nil))
			return done(report)
		}, time.Minute, 200*time.Millisecond)
		require.True(t, report.Passed(), "%+v", report.Breaches)
		return report
	}
	r.store(requests...)
	ended := await(func(r *Report) bool { return r.OpenLogs == 0 })
	require.Equal(t, []int{len(requests), 0, 0}, []int{ended.Logs, ended.PartialLogs, ended.Repeats})
	require.Greater(t, ended.Attempts, len(requests))

	delivered := requests[0].Data.(*events.DeliveryRequested)
	r.store(events.New(events.DefaultScheme, requests[0].Subject, &events.DeliveryRetryRequested{Request: delivered.Request, Attempts: 1, Status: events.Delivered}))
	await(func(r *Report) bool { return r.Attempts == ended.Attempts+1 })

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("../../docs/events.schema.json")
	require.NoError(t, err)
	require.NoError(t, r.Replay(t.Context(), Selection{Scheme: events.AllSchemes}, false, func(e Entry) error {
		fact, err := jsonschema.UnmarshalJSON(bytes.NewReader(e.Stored))
		if err != nil {
			return err
		}
		return schema.Validate(fact)
	}))
}
