package console

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/hookline/hookline/events"
)

// starter is a transformation to begin from. Each works on any event.
type starter struct {
	Name, Transform string
	// Header, unless empty, is one that its receivers need.
	Header string
}

// The chat services refuse long texts, so those starters then name the event in place of its payload.
var starters = []starter{
	{Name: "Slack", Transform: `{
  "text": type,
  "blocks": [{"type": "section", "text": {
    "type": "plain_text",
    "text": type + "\n" + (size(json(data)) <= 2500 ? json(data) : eventId)
  }}]
}`},
	{Name: "Teams", Transform: `{
  "type": "message",
  "attachments": [{
    "contentType": "application/vnd.microsoft.card.adaptive",
    "content": {"type": "AdaptiveCard", "version": "1.4", "body": [
      {"type": "TextBlock", "weight": "Bolder", "text": type},
      {"type": "RichTextBlock", "inlines": [
        {"type": "TextRun", "text": size(json(data)) <= 5000 ? json(data) : eventId}
      ]}
    ]}
  }]
}`},
	{Name: "Discord", Transform: `{
  "embeds": [{
    "title": type,
    "description": size(json(data)) <= 2000 ? json(data) : eventId,
    "timestamp": eventTime
  }],
  "allowed_mentions": {"parse": []}
}`},
	{Name: "CloudEvents", Header: "Content-Type: application/cloudevents+json", Transform: `{
  "specversion": "1.0",
  "id": eventId,
  "source": "/webhooks",
  "type": type,
  "time": eventTime,
  "datacontenttype": "application/json",
  "data": data
}`},
}

// sample is the event on which the form tries its transformation. It is not saved.
type sample struct{ Type, Data string }

// exampled returns those of the catalogue's types that have an example, and that a webhook with these patterns gets.
func exampled(catalogue []events.EventType, patterns []string) (types []events.EventType) {
	for _, t := range catalogue {
		covers := func(pattern string) bool { return events.MatchEventType(pattern, t.Name) }
		if len(t.Examples) > 0 && (len(patterns) == 0 || slices.ContainsFunc(patterns, covers)) {
			types = append(types, t)
		}
	}
	return types
}

func firstSample(catalogue []events.EventType, patterns []string) sample {
	if types := exampled(catalogue, patterns); len(types) > 0 {
		return sample{Type: types[0].Name}
	}
	return sample{"order.created", `{"id": "o-17", "total": 120}`}
}

// transformed is what a transformation makes of a sample. It is zero for none.
type transformed struct{ Body, Error string }

func (v *visit) tryTransform(f *webhookForm) (t transformed) {
	if f.Transform == "" {
		return t
	}
	if f.Sample.Data != "" && !json.Valid([]byte(f.Sample.Data)) {
		return transformed{Error: "The payload to try it on is not JSON."}
	}
	body, err := v.client.Transform(v.ctx, f.Transform, f.Sample.Type, []byte(f.Sample.Data))
	t.Body = string(body)
	_, t.Error = v.outcome(err)
	return t
}

// previewTransform gives the script the part of a form that shows its transformation's result.
func previewTransform(v *visit) error {
	return execute(v, http.StatusOK, "edit", "transformed", v.tryTransform(new(v.postedForm())))
}
