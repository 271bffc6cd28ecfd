package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

// remindEvery is the number of lines after which the console's link has scrolled away.
const remindEvery = 40

// style is an ANSI graphics code.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// narrator turns the record's facts into lines.
type narrator struct {
	out     io.Writer
	color   bool
	console string
	// names are those of the webhooks.
	names map[uuid.UUID]string
	// announced is when the last event was accepted, which all its requests share.
	announced time.Time
	lines     int
}

func newNarrator(out io.Writer, color bool, console string) *narrator {
	return &narrator{out: out, color: color, console: console, names: map[uuid.UUID]string{}}
}

func (n *narrator) paint(s style, text string) string {
	if !n.color {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (n *narrator) introduce(cfg Config, s *server.Server, product string) {
	const payload = `{"orderId":7,"total":120}`
	fmt.Fprintf(n.out, "%s Ctrl-C stops it and removes its data.\n\n", n.paint(bold, "Hookline is running."))
	fmt.Fprintf(n.out, "Open the console:\n  %s\n\n", n.paint(cyan, n.console))
	fmt.Fprintf(n.out, "Open the portal, as a customer sees it inside your product:\n  %s\n\n", n.paint(cyan, product))
	fmt.Fprintf(n.out, "Publish from another terminal, over REST or NATS, and read the logs:\n"+
		"  curl -w '\\n' %s/api/Event -H 'Authorization: Bearer %s' -H 'X-Scheme: default' -d '{\"type\":\"order.created\",\"data\":%s}'\n"+
		"  nats pub -s nats://publisher:%s@%s hookline.publish.default.order.created '%[3]s'\n"+
		"  %[6]s logs --data-dir %s\n\n",
		s.URL, s.Credentials.AdminToken, payload, s.Credentials.PublisherPassword, s.NATSAddr, shellWord(cfg.Command), shellWord(cfg.Settings.DataDir))
	fmt.Fprintln(n.out, "Three receivers check each request's signature. Retries come after 2s, 5s and 15s.")
	for _, r := range receivers {
		fmt.Fprintf(n.out, "  %-8s %-24s takes %s\n", r.name, r.habit, strings.Join(r.eventTypes, ", "))
	}
	fmt.Fprintln(n.out)
}

func shellWord(text string) string {
	if strings.ContainsAny(text, " \t'\"\\$`&;|<>()*?[]#~!{}") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

func (n *narrator) tell(f events.Fact) {
	switch d := f.Data.(type) {
	case *events.WebhookCreated:
		n.names[d.Webhook.ID] = cmp.Or(n.names[d.Webhook.ID], d.Webhook.URL)
	case *events.DeliveryRequested:
		if !f.Time.Equal(n.announced) {
			n.announced = f.Time
			n.line(f, cyan, "published", d.EventID, d.EventType, printable.Short(d.Published(), 60))
		}
	case *events.DeliveryAttempted:
		n.attempt(f, d)
	case *events.DeliveryFinished:
		if d.Status != events.Delivered || d.Attempts > 1 {
			n.line(f, bold, "logged", d.EventID, n.names[d.WebhookID], fmt.Sprintf("%s after %d attempts, in log %s", d.Status, d.Attempts, f.Subject))
		}
	case *events.EventUnmatched:
		n.line(f, yellow, "unmatched", f.Subject, d.EventType, d.Reason)
	case *events.EventRejected:
		n.line(f, red, "rejected", f.Subject, d.EventType, d.Reason)
	}
}

func (n *narrator) attempt(f events.Fact, d *events.DeliveryAttempted) {
	a := d.Attempt
	verb, color, outcome := "failed", red, a.ReasonPhrase
	if a.StatusCode != nil {
		verb, color, outcome = "refused", yellow, fmt.Sprintf("%d %s", *a.StatusCode, a.ReasonPhrase)
	}
	if a.IsSuccessful {
		verb, color = "delivered", green
	}
	if response := strings.TrimSpace(a.Response); response != "" {
		outcome += " (" + printable.Short(response, 40) + ")"
	}
	if !d.NextAttemptDate.IsZero() {
		outcome += "; retry in " + d.NextAttemptDate.Sub(f.Time).Round(time.Second).String()
	}
	n.line(f, color, verb, d.EventID, n.names[d.WebhookID], fmt.Sprintf("attempt %d: %s", a.Number, outcome))
}

func (n *narrator) line(f events.Fact, s style, verb, eventID, who, detail string) {
	if _, err := uuid.Parse(eventID); err == nil {
		eventID = "…" + eventID[len(eventID)-7:] // A generated id begins with the time, so its end tells it apart.
	}
	fmt.Fprintf(n.out, "%s  %s  %-8s  %-16s  %s\n", n.paint(faint, f.Time.Local().Format(time.TimeOnly)),
		n.paint(s, fmt.Sprintf("%-9s", verb)), printable.Short(eventID, 24), printable.Short(who, 40), printable.Line(detail))
	if n.lines++; n.lines%remindEvery == 0 {
		fmt.Fprintln(n.out, n.paint(faint, "Console: "+n.console))
	}
}
