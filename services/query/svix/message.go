package svix

import (
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/views"
)

const (
	messagesPath = "/app/{app}/msg"
	messagePath  = messagesPath + "/{msg}"
	// usualRetentionDays is Svix's default, which some of its SDKs send unasked.
	usualRetentionDays = 90

	noTags = "Hookline has no tags; channels can take their place"
)

func (s *surface) messageOperations() {
	serve(s, operation{
		method: http.MethodPost, path: messagesPath, need: app.Publish, status: http.StatusAccepted, maxBody: s.MaxMessageBytes, createsApplication: true,
	}, s.createMessage)
	serve(s, operation{method: http.MethodGet, path: messagesPath, need: app.Read}, s.listMessages)
	serve(s, operation{method: http.MethodGet, path: messagePath, need: app.Read}, s.getMessage)
	serve(s, operation{method: http.MethodDelete, path: messagePath + "/content", need: app.Erase, status: http.StatusNoContent}, s.eraseMessage)
}

type messageIn struct {
	EventType   string         `json:"eventType"`
	Payload     jsontext.Value `json:"payload"`
	EventID     string         `json:"eventId"`
	Channels    []string       `json:"channels"`
	Application *applicationIn `json:"application"`
	// Parameters is how the SDKs send a payload that is already text.
	Parameters struct {
		RawPayload *string                   `json:"rawPayload"`
		Headers    map[string]string         `json:"headers"`
		Others     map[string]jsontext.Value `json:",unknown"`
	} `json:"transformationsParams"`

	// Hookline lacks the rest.
	Tags           []string `json:"tags"`
	DeliverAt      *string  `json:"deliverAt"`
	RetentionDays  *float64 `json:"payloadRetentionPeriod"`
	RetentionHours *float64 `json:"payloadRetentionHours"`
}

func (in *messageIn) check() error {
	const ownRetention = "a message is kept as long as its application's others; set the scheme's retention instead"
	switch {
	case strings.TrimSpace(in.EventType) == "":
		return invalid("eventType: is required")
	case in.Parameters.RawPayload == nil && (in.Payload == nil || in.Payload.Kind() == 'n'):
		return invalid("payload: is required; send {} for a message that has no content")
	case len(in.Tags) > 0:
		return invalid("tags: " + noTags)
	case in.DeliverAt != nil:
		return invalid("deliverAt: Hookline sends a message at once, and cannot hold it until a time")
	case in.RetentionDays != nil && *in.RetentionDays != usualRetentionDays:
		return invalid("payloadRetentionPeriod: " + ownRetention)
	case in.RetentionHours != nil:
		return invalid("payloadRetentionHours: " + ownRetention)
	case len(in.Parameters.Others) > 0:
		return invalid("transformationsParams: has %.80q, and Hookline takes only rawPayload here", slices.Sorted(maps.Keys(in.Parameters.Others))[0])
	}
	for name, value := range in.Parameters.Headers {
		if media, _, _ := mime.ParseMediaType(value); !strings.EqualFold(name, fiber.HeaderContentType) || media != fiber.MIMEApplicationJSON {
			return invalid("transformationsParams.headers: a message is JSON and has no headers of its own; set them on the endpoint")
		}
	}
	return nil
}

// MessageOut is exported so that it can be embedded.
type MessageOut struct {
	ID        string         `json:"id"`
	EventID   *string        `json:"eventId"`
	EventType string         `json:"eventType"`
	Payload   jsontext.Value `json:"payload"`
	Channels  *[]string      `json:"channels"`
	Timestamp time.Time      `json:"timestamp"`
}

func showMessage(event *views.Event, withContent bool) MessageOut {
	out := MessageOut{ID: event.ID, EventType: event.Type, Channels: nullIfEmpty(event.Channels), Timestamp: event.CreatedDate}
	if !app.IsMessageID(event.ID) {
		out.EventID = new(event.ID)
	}
	switch {
	case !withContent:
		out.Payload = jsontext.Value(`{}`)
	case event.Data == "":
		out.Payload = jsontext.Value(`{"expired":true}`)
	default:
		out.Payload = jsontext.Value(event.Data)
	}
	return out
}

type contentOptions struct {
	WithContent bool `query:"with_content" default:"true"`
}

func (s *surface) createMessage(c *call, options *contentOptions) (out MessageOut, _ error) {
	var in messageIn
	if err := c.decode(&in); err != nil {
		return out, err
	}
	if err := in.check(); err != nil {
		return out, err
	}
	if err := s.createWith(c, in.Application); err != nil {
		return out, err
	}
	trace := c.Trace()
	event := publish.Event{ID: in.EventID, Type: in.EventType, Payload: in.Payload, Channels: in.Channels, TraceParent: trace.Parent, TraceState: trace.State}
	if raw := in.Parameters.RawPayload; raw != nil {
		event.Payload = []byte(*raw)
	}
	accepted, err := s.App.PublishOnce(c.Context(), c.caller, c.scheme, event)
	return showMessage(&accepted, options.WithContent), err
}

func (s *surface) listMessages(c *call, in *Search) (out list[MessageOut], _ error) {
	p, err := newPage[MessageOut](in.Paging, true)
	if err != nil {
		return out, err
	}
	read := 0
	for event, err := range s.events(c, p.query(c.scheme, filter{}.with("type==", in.eventTypes...), in, whenCreated)) {
		if err != nil {
			return out, err
		}
		if !p.goesOn(event.CreatedDate, &read) {
			break
		}
		if in.inChannel(event) {
			message := showMessage(event, in.WithContent)
			p.offer(placeAt(event.CreatedDate, event.ID), message, len(message.Payload))
		}
	}
	return render(p, asIs)
}

// message returns the path's event.
func (s *surface) message(c *call) (views.Event, error) {
	name := c.name("msg")
	event, err := s.App.Event(c.Context(), c.caller, c.scheme, name)
	switch {
	case isNotFound(err):
		err = refuse(app.NotFound, "message %.300q does not exist in this application, or retention has removed it", name)
	case event.Status == views.EventRejected:
		err = refuse(app.NotFound, "message %q was rejected: %s", name, event.Reason)
	case event.Status == views.EventQueued && event.Data != "" && events.CheckPayload([]byte(event.Data), len(event.Data)) != nil:
		err = refuse(app.NotFound, "message %q is about to be rejected: its payload is not JSON", name)
	}
	return event, err
}

func (s *surface) getMessage(c *call, options *contentOptions) (MessageOut, error) {
	event, err := s.message(c)
	return showMessage(&event, options.WithContent), err
}

func (s *surface) eraseMessage(c *call, _ *none) (none, error) {
	// An erasure takes any id, and Svix answers 404. A token that may not read must not learn which exist.
	if _, err := s.message(c); err != nil && !isKind(err, app.Forbidden) {
		return none{}, err
	}
	_, err := s.App.Erase(c.Context(), c.caller, c.scheme, app.Erasure{EventIDs: []string{c.name("msg")}})
	return none{}, err
}
