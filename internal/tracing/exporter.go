package tracing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

const serviceName = "hookline"

// exporter speaks OTLP's JSON encoding. OpenTelemetry's own would link all of gRPC.
type exporter struct {
	endpoint string
	// asGiven is the endpoint without /v1/traces, for as long as its path may be a whole one rather than a base.
	asGiven string
	header  http.Header
	log     zerolog.Logger
}

type (
	export struct {
		ResourceSpans []resourceSpans `json:"resourceSpans"`
	}
	resourceSpans struct {
		Resource   resource     `json:"resource"`
		ScopeSpans []scopeSpans `json:"scopeSpans"`
	}
	resource struct {
		Attributes []keyValue `json:"attributes"`
	}
	scopeSpans struct {
		Spans []span `json:"spans"`
	}
	span struct {
		TraceID      string     `json:"traceId"`
		SpanID       string     `json:"spanId"`
		ParentSpanID string     `json:"parentSpanId,omitempty"`
		Name         string     `json:"name"`
		Kind         int        `json:"kind"`
		Start        int64      `json:"startTimeUnixNano,string"`
		End          int64      `json:"endTimeUnixNano,string"`
		Attributes   []keyValue `json:"attributes"`
		Status       status     `json:"status"`
	}
	status struct {
		Code int `json:"code,omitempty"`
	}
	keyValue struct {
		Key   string `json:"key"`
		Value value  `json:"value"`
	}
	value struct {
		String string `json:"stringValue,omitempty"`
		Int    string `json:"intValue,omitempty"`
	}
)

// statusError is OTLP's number, which is not that of [codes.Error].
const statusError = 2

var complaints = &zerolog.BurstSampler{Burst: 1, Period: time.Minute}

// ExportSpans logs a failure itself, because the SDK would print it outside the log's format.
func (e *exporter) ExportSpans(ctx context.Context, ended []sdk.ReadOnlySpan) error {
	if len(ended) == 0 {
		return nil
	}
	spans := make([]span, len(ended))
	for i, s := range ended {
		spans[i] = span{
			TraceID: s.SpanContext().TraceID().String(), SpanID: s.SpanContext().SpanID().String(), Name: s.Name(), Kind: int(s.SpanKind()),
			Start: s.StartTime().UnixNano(), End: s.EndTime().UnixNano(), Attributes: keyValues(s.Attributes()...),
		}
		if s.Parent().IsValid() {
			spans[i].ParentSpanID = s.Parent().SpanID().String()
		}
		if s.Status().Code == codes.Error {
			spans[i].Status.Code = statusError
		}
	}
	service := resource{keyValues(ended[0].Resource().Attributes()...)}
	if err := e.send(ctx, export{[]resourceSpans{{service, []scopeSpans{{spans}}}}}); err != nil {
		sampled := e.log.Sample(complaints)
		sampled.Warn().Err(err).Int("spans", len(spans)).Msg("dropped spans that the collector did not take")
	}
	return nil
}

// send is never called twice at once. The first address that takes spans gets all later ones.
func (e *exporter) send(ctx context.Context, spans export) error {
	body, err := json.Marshal(spans)
	if err != nil {
		return err
	}
	err = e.post(ctx, e.endpoint, body)
	noSuchPath := errors.Is(err, answerError(http.StatusNotFound)) || errors.Is(err, answerError(http.StatusMethodNotAllowed))
	if err == nil {
		e.asGiven = ""
	} else if noSuchPath && e.asGiven != "" && e.post(ctx, e.asGiven, body) == nil {
		e.endpoint, e.asGiven, err = e.asGiven, "", nil
	}
	return err
}

// answerError is the status code with which a collector refused spans.
type answerError int

func (e answerError) Error() string { return fmt.Sprintf("it answered %d", int(e)) }

func (e *exporter) post(ctx context.Context, endpoint string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = e.header.Clone()
	response, err := http.DefaultClient.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return answerError(response.StatusCode)
	}
	return nil
}

func (*exporter) Shutdown(context.Context) error { return nil }

func keyValues(attributes ...attribute.KeyValue) []keyValue {
	all := make([]keyValue, len(attributes))
	for i, a := range attributes {
		all[i] = keyValue{string(a.Key), value{String: a.Value.AsString()}}
		if a.Value.Type() == attribute.INT64 {
			all[i].Value = value{Int: strconv.FormatInt(a.Value.AsInt64(), 10)}
		}
	}
	return all
}
