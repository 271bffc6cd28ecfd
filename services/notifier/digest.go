package notifier

import (
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
)

const (
	// maxNotices is how many logs a mail lists.
	maxNotices = 10
	// maxReasonBytes cuts text that a receiver may have written.
	maxReasonBytes = 200
)

// kind is a kind of mail. It names a template, and ends a stored outbox's key.
type kind string

const (
	retrying  kind = "retrying"
	exhausted kind = "exhausted"
	disabled  kind = "disabled"
	deleted   kind = "deleted"
)

// topic is what mails are gathered by.
type topic struct {
	Scheme    string    `json:"scheme"`
	WebhookID uuid.UUID `json:"webhookId"`
	Kind      kind      `json:"kind"`
}

// notice is all that a mail may say of one fact.
type notice struct {
	LogID      string    `json:"logId,omitempty"`
	EventID    string    `json:"eventId,omitempty"`
	EventType  string    `json:"eventType,omitempty"`
	StatusCode int       `json:"statusCode,omitzero"`
	Reason     string    `json:"reason"`
	Attempts   int       `json:"attempts,omitzero"`
	Next       time.Time `json:"next,omitzero"`
	Discarded  bool      `json:"discarded,omitzero"`
}

// digest is one mail's content. Its size does not depend on Count.
type digest struct {
	Count     int `json:"count"`
	Discarded int `json:"discarded,omitzero"`
	// First and Last are the times of the facts.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Since is no later than the creation of any of the logs, so that Recover finds them all.
	Since time.Time `json:"since"`
	// Notices are the latest few.
	Notices []notice `json:"notices"`
	// Gone is a deleted webhook, which the registry no longer knows.
	Gone *events.WebhookRef `json:"gone,omitempty"`
}

// digestOf returns the mail that fact calls for, if any.
func digestOf(fact events.Fact) (topic, digest, bool) {
	t := topic{Scheme: fact.Scheme}
	d := digest{Count: 1, First: fact.Time, Last: fact.Time, Since: fact.Time}
	var n notice
	switch data := fact.Data.(type) {
	case *events.DeliveryAttempted:
		if data.Attempt.Trigger != events.Automatic || data.AutomaticAttempts != 1 || data.NextAttemptDate.IsZero() {
			return t, d, false
		}
		t.WebhookID, t.Kind = data.WebhookID, retrying
		n = notice{LogID: fact.Subject, EventID: data.EventID, EventType: data.EventType, Reason: delivery.Phrase(data), Next: data.NextAttemptDate}
		if code := data.Attempt.StatusCode; code != nil {
			n.StatusCode = *code
		}
	case *events.DeliveryFinished:
		if data.Status != events.Exhausted {
			return t, d, false
		}
		t.WebhookID, t.Kind = data.WebhookID, exhausted
		n = notice{
			LogID: fact.Subject, EventID: data.EventID, EventType: data.EventType, StatusCode: data.LastStatusCode,
			Reason: data.LastReasonPhrase, Attempts: data.Attempts, Discarded: data.Discarded,
		}
		if n.StatusCode == 0 && n.Reason == "" {
			n.Reason = data.Reason
		}
		if data.Discarded {
			d.Discarded = 1
		}
	case *events.WebhookDisabled:
		t.WebhookID, t.Kind, n.Reason = data.Webhook.ID, disabled, data.Reason
	case *events.WebhookDeleted:
		if data.Reason == "" {
			return t, d, false
		}
		t.WebhookID, t.Kind, n.Reason = data.Webhook.ID, deleted, data.Reason
		d.Gone = &events.WebhookRef{URL: publicURL(data.Webhook.URL).String(), Email: data.Webhook.Email}
	default:
		return t, d, false
	}
	// A log's id holds its time of creation, which these facts do not repeat.
	if id, err := uuid.Parse(n.LogID); err == nil && id.Version() == 7 {
		d.Since = earlier(d.Since, time.Unix(id.Time().UnixTime()))
	}
	n.Reason = oneLine(n.Reason)
	d.Notices = []notice{n}
	return t, d, true
}

// plus returns d with a later digest added. It changes neither.
func (d digest) plus(later digest) digest {
	notices := slices.Concat(d.Notices, later.Notices)
	if later.Last.After(d.Last) {
		d.Last = later.Last
	}
	return digest{
		Count: d.Count + later.Count, Discarded: d.Discarded + later.Discarded,
		First: earlier(d.First, later.First), Last: d.Last, Since: earlier(d.Since, later.Since),
		Notices: notices[max(0, len(notices)-maxNotices):], Gone: later.Gone,
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// oneLine keeps a stranger's text from starting a line of its own, turning the
// direction of writing or filling the mail.
func oneLine(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > maxReasonBytes {
		return strings.ToValidUTF8(text[:maxReasonBytes], "") + "..."
	}
	return text
}

// publicURL leaves out credentials, query and fragment, where tokens travel.
func publicURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil {
		return &url.URL{}
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}
