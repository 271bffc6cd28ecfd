package notifier

import (
	_ "embed"
	"fmt"
	netmail "net/mail"
	"net/url"
	"strings"
	"text/template"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/wneessen/go-mail"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

//go:embed mail.tmpl
var templateText string

// templates has one for each kind. Its first line is the subject.
var templates = template.Must(template.New("mail").Funcs(template.FuncMap{
	"time":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"count":    func(n int) string { return humanize.Comma(int64(n)) },
	"duration": func(d time.Duration) string { return policy.Duration(d).String() },
}).Parse(templateText))

// letter is what the templates see.
type letter struct {
	topic
	digest
	Webhook  *events.Webhook
	Interval time.Duration
}

func (l letter) URL() *url.URL { return publicURL(l.Webhook.URL) }

func (l letter) Latest() notice { return l.Notices[len(l.Notices)-1] }

// Retryable returns the listed logs that a manual retry can send.
func (l letter) Retryable() []string {
	var ids []string
	for _, n := range l.Notices {
		if !n.Discarded {
			ids = append(ids, n.LogID)
		}
	}
	return ids
}

// RecoverSince is the start of the range that the mail advises to recover.
func (l letter) RecoverSince() time.Time {
	if l.Kind != disabled {
		return l.Since
	}
	since := l.Since
	if failing := l.Webhook.FailingSince; failing != nil {
		since = earlier(since, *failing)
	}
	// An event is older than its first failure, by its time in the queue.
	return since.Add(-time.Hour)
}

func compose(from *netmail.Address, l letter) (*mail.Msg, error) {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, string(l.Kind), l); err != nil {
		return nil, fmt.Errorf("write the mail: %w", err)
	}
	subject, body, _ := strings.Cut(text.String(), "\n\n")
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	msg.FromMailAddress(from)
	if err := msg.To(*l.Webhook.Email); err != nil {
		return nil, fmt.Errorf("address the mail: %w", err)
	}
	msg.Subject(subject)
	msg.SetGenHeader("Auto-Submitted", "auto-generated") // Stops out-of-office replies.
	msg.SetBodyString(mail.TypeTextPlain, body)
	return msg, nil
}
