package tracing

import (
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/events"
)

// What W3C Trace Context says of lengths, in characters.
const (
	parentLength = 55
	// maxState is as much as every system should pass on. Past it, long members are the first to go.
	maxState, longMember = 512, 128
)

// Context is a publisher's W3C trace context. The zero value is none.
type Context struct{ Parent, State string }

// Clean returns what may be passed on of the two headers: nothing without a valid parent, and no state that is malformed.
func Clean(parent, state string) Context {
	if len(parent) > parentLength && parent[parentLength] == '-' && !strings.HasPrefix(parent, "00") && events.IsTraceParent(parent[:parentLength]) {
		parent = "00" + parent[2:parentLength] // A later version, with fields that only it knows.
	}
	if !events.IsTraceParent(parent) {
		return Context{}
	}
	parsed, _ := trace.ParseTraceState(state) // It is empty after an error.
	return Context{parent, shorten(parsed.String())}
}

// shorten drops whole members, from the end.
func shorten(state string) string {
	for len(state) > maxState {
		members := strings.Split(state, ",")
		drop := len(members) - 1
		for i, member := range members {
			if len(member) > longMember {
				drop = i
			}
		}
		state = strings.Join(slices.Delete(members, drop, drop+1), ",")
	}
	return state
}

// Read cleans the context of a message's header, whose names may be in any letter case.
func Read(header map[string][]string) Context {
	list := func(name string) string {
		var all []string
		for given, values := range header {
			if strings.EqualFold(given, name) {
				all = append(all, values...)
			}
		}
		return strings.TrimSpace(strings.Join(all, ","))
	}
	return Clean(list(events.HeaderTraceParent), list(events.HeaderTraceState))
}

// Write adds c to an HTTP or NATS header.
func (c Context) Write(header interface{ Set(name, value string) }) {
	if c.Parent != "" {
		header.Set(events.HeaderTraceParent, c.Parent)
	}
	if c.State != "" {
		header.Set(events.HeaderTraceState, c.State)
	}
}

// remote returns the publisher's span. c is clean, so all of it parses. The propagator
// of OpenTelemetry would begin a new trace at a flag that it does not know.
func (c Context) remote() trace.SpanContext {
	fields, config := strings.Split(c.Parent, "-"), trace.SpanContextConfig{Remote: true}
	config.TraceID, _ = trace.TraceIDFromHex(fields[1])
	config.SpanID, _ = trace.SpanIDFromHex(fields[2])
	config.TraceState, _ = trace.ParseTraceState(c.State)
	flags, _ := strconv.ParseUint(fields[3], 16, 8)
	config.TraceFlags = trace.TraceFlags(flags)
	return trace.NewSpanContext(config)
}
