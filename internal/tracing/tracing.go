// Package tracing carries a publisher's W3C trace on to the receiver, with an OpenTelemetry span for each attempt.
package tracing

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdkresource "go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/weburl"
)

// Config says where spans go.
type Config struct {
	// Endpoint is a collector's OTLP/HTTP address. /v1/traces is added, unless its path ends in /traces.
	Endpoint string
	// Headers are written name=value.
	Headers []string
	Version string
	Log     zerolog.Logger
}

// Tracer is safe for concurrent use. A nil one records nothing, and hands the publisher's context on unchanged.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// New returns nil if cfg names no endpoint. Its errors quote no value, since either may hold a key.
func New(cfg Config) (*Tracer, error) {
	if cfg.Endpoint = strings.TrimSpace(cfg.Endpoint); cfg.Endpoint == "" {
		return nil, nil //nolint:nilnil // Tracing is off.
	}
	if err := weburl.CheckPassword(cfg.Endpoint); err != nil {
		return nil, fmt.Errorf("--otlp-endpoint %w", err)
	}
	endpoint, err := url.Parse(cfg.Endpoint)
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errors.New("--otlp-endpoint cannot be read; write it like http://collector:4318")
	}
	out := &exporter{endpoint: endpoint.String(), header: http.Header{"Content-Type": {"application/json"}}, log: cfg.Log}
	if path.Base(endpoint.Path) != "traces" {
		out.endpoint = endpoint.JoinPath("v1/traces").String()
		if strings.Trim(endpoint.Path, "/") != "" {
			out.asGiven = endpoint.String()
		}
	}
	for _, pair := range cfg.Headers {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--otlp-headers cannot be read; write each like name=value")
		}
		out.header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES come last, and win. An error only leaves out a malformed attribute.
	service, _ := sdkresource.New(context.Background(),
		sdkresource.WithAttributes(attribute.String("service.name", serviceName), attribute.String("service.version", cfg.Version)),
		sdkresource.WithFromEnv())
	// Spans that find the queue full are dropped, so a slow collector never slows a delivery.
	provider := sdk.NewTracerProvider(sdk.WithResource(service),
		sdk.WithBatcher(out, sdk.WithBatchTimeout(time.Second), sdk.WithMaxQueueSize(8192)))
	return &Tracer{provider: provider, tracer: provider.Tracer(serviceName)}, nil
}

// Close gives the last spans three seconds to leave.
func (t *Tracer) Close() {
	if t != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_ = t.provider.Shutdown(ctx) // The exporter logs its own failures.
	}
}

// Span is an attempt in flight. The zero value records nothing.
type Span struct{ span trace.Span }

// Start sets the trace context of an attempt's header. An event that came without one is not traced.
func (t *Tracer) Start(request *events.Request, header http.Header) Span {
	publisher := Clean(request.TraceParent, request.TraceState) // An earlier release stored invalid ones.
	if publisher.Parent == "" {
		return Span{}
	}
	if t == nil {
		publisher.Write(header)
		return Span{}
	}
	ctx := trace.ContextWithRemoteSpanContext(context.Background(), publisher.remote())
	ctx, span := t.tracer.Start(ctx, "deliver", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("hookline.event.id", request.EventID),
		attribute.String("hookline.event.type", request.EventType),
		attribute.String("hookline.webhook.id", request.Webhook.ID.String()),
	))
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	return Span{span}
}

// Outcome is what a span says of its attempt. It has no URL, header or body, which can hold secrets.
type Outcome struct {
	Scheme, LogID, Host string
	Number, StatusCode  int
	// Failure is the reason why no status came.
	Failure string
	// Broker is the messaging system, such as nats, and empty for HTTP.
	Broker string
}

// End marks as an error whatever is not a 2xx, or a broker's acknowledgment.
func (s Span) End(o Outcome) {
	if s.span == nil {
		return
	}
	s.span.SetAttributes(
		attribute.String("hookline.scheme", o.Scheme), attribute.String("hookline.log.id", o.LogID),
		attribute.Int("hookline.attempt", o.Number), attribute.String("server.address", o.Host),
	)
	if o.Broker == "" {
		s.span.SetAttributes(attribute.String("http.request.method", http.MethodPost))
	} else {
		s.span.SetAttributes(attribute.String("messaging.system", o.Broker))
	}
	if o.StatusCode != 0 {
		s.span.SetAttributes(attribute.Int("http.response.status_code", o.StatusCode))
	} else if o.Failure != "" {
		s.span.SetAttributes(attribute.String("error.type", o.Failure))
	}
	if o.Failure != "" || (o.Broker == "" && o.StatusCode/100 != 2) {
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}
