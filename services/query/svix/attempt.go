package svix

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/views"
)

func (s *surface) attemptOperations() {
	read := func(path string) operation { return operation{method: http.MethodGet, path: path, need: app.Read} }
	const attemptPath = messagePath + "/attempt/{attempt}"
	serve(s, read("/app/{app}/attempt/endpoint/{endpoint}"), s.listAttempts)
	serve(s, read("/app/{app}/attempt/msg/{msg}"), s.listAttempts)
	serve(s, read(messagePath+"/attempt"), s.listAttempts)
	serve(s, read(messagePath+"/endpoint/{endpoint}/attempt"), s.listAttempts)
	serve(s, read(attemptPath), s.getAttempt)
	serve(s, operation{method: http.MethodDelete, path: attemptPath + "/content", need: app.Erase, status: http.StatusNoContent}, s.eraseAttempt)
	serve(s, read(messagePath+"/endpoint"), s.listDestinations)
	serve(s, read(endpointPath+"/msg"), s.listAttemptedMessages)
	serve(s, operation{method: http.MethodPost, path: messagePath + "/endpoint/{endpoint}/resend", need: app.Manage, status: http.StatusAccepted}, s.resend)
}

// unset is the value of a number that was not given, where zero has a meaning.
const unset = -1

// StatusSearch holds the parameters of the lists that have statuses.
type StatusSearch struct {
	Search
	Status   status `query:"status" default:"-1" minimum:"-1" maximum:"4"`
	Expanded bool   `query:"expanded_statuses"`
}

type attemptSearch struct {
	StatusSearch
	CodeClass   int    `query:"status_code_class" default:"-1"`
	Endpoint    string `query:"endpoint_id"`
	WithMessage bool   `query:"with_msg"`
}

func (in *attemptSearch) matches(a *attemptOut) bool {
	return in.covers(a.Timestamp) && (in.Status == unset || a.Status == in.Status) && (in.CodeClass == unset || a.StatusCode/100*100 == in.CodeClass)
}

// filters returns those that together find every log with a matching attempt. The views know
// only a log's last attempt, so logs with more are read whole, and the many with one are not.
func (in *attemptSearch) filters(f filter) []filter {
	if in.Status == unset && in.CodeClass == unset {
		return []filter{f.with("attemptCount>", "0")}
	}
	if in.Status != unset && in.Status != success && in.Status != fail {
		return nil // An attempt is recorded only once it has ended.
	}
	single := f.with("attemptCount==", "1")
	if in.Status != unset {
		single = single.with("isLastAttemptSuccessful==", strconv.FormatBool(in.Status == success))
	}
	if in.CodeClass == 0 {
		single = append(single, "lastStatusCode==null")
	} else if in.CodeClass != unset {
		single = single.with("lastStatusCode>=", strconv.Itoa(in.CodeClass)).with("lastStatusCode<", strconv.Itoa(in.CodeClass+100))
	}
	return []filter{single, f.with("attemptCount>", "1")}
}

type attemptOut struct {
	ID         string `json:"id"`
	MessageID  string `json:"msgId"`
	EndpointID string `json:"endpointId"`
	URL        string `json:"url"`
	Status     status `json:"status"`
	StatusText string `json:"statusText"`
	// StatusCode is zero where no answer came. Response then says why.
	StatusCode int    `json:"responseStatusCode"`
	Response   string `json:"response"`
	DurationMs int64  `json:"responseDurationMs"`
	// Trigger is 1 for a manual retry, and otherwise 0.
	Trigger   int         `json:"triggerType"`
	Timestamp time.Time   `json:"timestamp"`
	Message   *MessageOut `json:"msg,omitzero"`
}

func (s *surface) showAttempt(c *call, log *events.Log, a *events.Attempt) attemptOut {
	out := attemptOut{
		ID: a.ID.String(), MessageID: log.EventID, EndpointID: log.WebhookID.String(), URL: a.URL,
		Response: a.ReasonPhrase, DurationMs: int64(a.DurationMs), Timestamp: a.CreatedDate,
	}
	if hook, err := s.App.Webhook(c.caller, c.scheme, log.WebhookID); err == nil {
		out.EndpointID = endpointID(&hook)
	}
	if !a.IsSuccessful {
		out.Status = fail
	}
	if out.StatusText = statusTexts[out.Status]; a.StatusCode != nil {
		out.StatusCode, out.Response = *a.StatusCode, a.Response
	}
	if log.ErasedDate != nil {
		out.Response = "EXPUNGED"
	}
	if a.Trigger == events.Manual {
		out.Trigger = 1
	}
	return out
}

// logsOfPath returns the terms that keep to the path's message and endpoint, whichever it has, and to another endpoint.
func (s *surface) logsOfPath(c *call, endpoint string) (f filter, _ error) {
	if c.name("msg") != "" {
		event, err := s.message(c)
		if err != nil {
			return nil, err
		}
		f = f.with("eventId==", event.ID)
	}
	for _, name := range []string{c.name("endpoint"), strings.TrimSpace(endpoint)} {
		if name == "" {
			continue
		}
		hook, err := s.App.FindWebhook(c.caller, c.scheme, c.op.need, name)
		if err != nil {
			return nil, err
		}
		f = f.with("webhookId==", hook.ID.String())
	}
	return f, nil
}

// eventOf returns a log's event. It is only what the log tells of it, if retention has just removed it.
func (s *surface) eventOf(c *call, log *events.Log) (views.Event, error) {
	event, err := s.App.Event(c.Context(), c.caller, c.scheme, log.EventID)
	if isNotFound(err) {
		return views.Event{ID: log.EventID, Type: log.EventType, CreatedDate: log.CreatedDate}, nil
	}
	return event, err
}

// listAttempts serves each path that lists attempts, newest first.
func (s *surface) listAttempts(c *call, in *attemptSearch) (out list[attemptOut], _ error) {
	if in.CodeClass != unset && (in.CodeClass%100 != 0 || in.CodeClass < 0 || in.CodeClass > 500) {
		return out, invalid("query.status_code_class: %d is not one of 0, 100, 200, 300, 400 and 500", in.CodeClass)
	}
	p, err := newPage[attemptOut](in.Paging, true)
	if err != nil {
		return out, err
	}
	terms, err := s.logsOfPath(c, in.Endpoint)
	if err != nil {
		return out, err
	}
	for _, f := range in.filters(terms.with("eventType==", in.eventTypes...)) {
		read := 0
		for log, err := range s.logs(c, p.query(c.scheme, f, &in.Search, whileOpen)) {
			if err != nil {
				return out, err
			}
			nearest := log.CreatedDate
			if p.descending {
				nearest = log.UpdatedDate
			}
			if !p.goesOn(nearest, &read) {
				break
			}
			if err := s.offerAttempts(c, p, log, in); err != nil {
				return out, err
			}
		}
	}
	return render(p, asIs)
}

func (s *surface) offerAttempts(c *call, p *page[attemptOut], log *events.Log, in *attemptSearch) error {
	event := sync.OnceValues(func() (views.Event, error) { return s.eventOf(c, log) })
	for i := range log.WebhookAttempts {
		attempt := s.showAttempt(c, log, &log.WebhookAttempts[i])
		at := placeAt(attempt.Timestamp, attempt.ID)
		if !p.wants(at) || !in.matches(&attempt) {
			continue
		}
		if in.Channel != "" || in.WithMessage {
			event, err := event()
			if err != nil || !in.inChannel(&event) {
				return err
			}
			if in.WithMessage {
				attempt.Message = new(showMessage(&event, false))
			}
		}
		if !in.WithContent {
			attempt.Response = "{}"
		}
		p.offer(at, attempt, len(attempt.Response))
	}
	return nil
}

// attempt returns the path's, and whether its log is erased.
func (s *surface) attempt(c *call) (out attemptOut, erased bool, _ error) {
	f, err := s.logsOfPath(c, "")
	if err != nil {
		return out, false, err
	}
	id := c.name("attempt")
	for log, err := range s.logs(c, views.LogQuery{Scheme: c.scheme, Filters: f.String(), PageSize: maxLimit}) {
		if err != nil {
			return out, false, err
		}
		for i := range log.WebhookAttempts {
			if a := &log.WebhookAttempts[i]; strings.EqualFold(a.ID.String(), id) {
				return s.showAttempt(c, log, a), log.ErasedDate != nil, nil
			}
		}
	}
	return out, false, refuse(app.NotFound, "attempt %.80q does not exist for this message", id)
}

func (s *surface) getAttempt(c *call, _ *none) (attemptOut, error) {
	out, _, err := s.attempt(c)
	return out, err
}

// eraseAttempt does not widen the request to the message, which would lose its payload and its waiting deliveries.
func (s *surface) eraseAttempt(c *call, _ *none) (none, error) {
	attempt, erased, err := s.attempt(c)
	if isKind(err, app.Forbidden) || err == nil && !erased && attempt.Response != "" {
		err = NotImplementedError("Hookline cannot erase one attempt's response alone; delete the message's content, which erases its payload and all its responses")
	}
	return none{}, err
}

type destinationOut struct {
	EndpointOut
	Progress
}

type destinationSearch struct {
	Paging
	Expanded bool `query:"expanded_statuses"`
}

func (s *surface) listDestinations(c *call, in *destinationSearch) (out list[destinationOut], _ error) {
	p, err := newPage[destinationOut](in.Paging, true)
	if err != nil {
		return out, err
	}
	f, err := s.logsOfPath(c, "")
	if err != nil {
		return out, err
	}
	// Newest first, so that an id which was used twice shows its later log.
	for log, err := range s.logs(c, views.LogQuery{Scheme: c.scheme, Filters: f.String(), PageSize: maxLimit}) {
		if err != nil {
			return out, err
		}
		if hook, err := s.App.Webhook(c.caller, c.scheme, log.WebhookID); err == nil {
			p.offer(placeAt(hook.CreatedDate, hook.ID.String()), destinationOut{showEndpoint(&hook), showProgress(log, in.Expanded)}, 0)
		}
	}
	return render(p, asIs)
}

type attemptedMessageOut struct {
	MessageOut
	Progress
}

func (s *surface) listAttemptedMessages(c *call, in *StatusSearch) (out list[attemptedMessageOut], _ error) {
	p, err := newPage[attemptedMessageOut](in.Paging, true)
	if err != nil {
		return out, err
	}
	f, err := s.logsOfPath(c, "")
	if err != nil {
		return out, err
	}
	f = f.with("eventType==", in.eventTypes...).with("status==", in.Status.ofLogs(in.Expanded)...)
	read := 0
	for log, err := range s.logs(c, p.query(c.scheme, f, &in.Search, whenCreated)) {
		if err != nil {
			return out, err
		}
		if !p.goesOn(log.CreatedDate, &read) {
			break
		}
		event, err := s.eventOf(c, log)
		if err != nil {
			return out, err
		}
		if in.inChannel(&event) {
			message := attemptedMessageOut{showMessage(&event, in.WithContent), showProgress(log, in.Expanded)}
			p.offer(placeAt(log.CreatedDate, log.ID.String()), message, len(message.Payload))
		}
	}
	return render(p, asIs)
}

func (s *surface) resend(c *call, _ *none) (none, error) {
	hook, err := s.endpoint(c)
	if err != nil {
		return none{}, err
	}
	return once(s, c, func([]byte) (none, error) {
		return none{}, s.App.RetryEvent(c.Context(), c.caller, c.scheme, hook.ID, c.name("msg"))
	}, hook.ID.String(), c.name("msg"))
}
