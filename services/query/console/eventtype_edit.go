package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

// eventTypeForm holds the text of the fields.
type eventTypeForm struct {
	Name, Description, Schema string
	// Examples are JSON values, one after another.
	Examples   string
	Deprecated bool
	Archived   bool

	Exists bool
	// Was is the value of [wasField].
	Was   string
	Error string
}

func (v *visit) showEventTypeForm(f eventTypeForm, failure error) error {
	var status int
	status, f.Error = v.outcome(failure)
	if f.Exists {
		return render(v, status, "eventtype_edit", "Edit "+f.Name, f)
	}
	return render(v, status, "eventtype_edit", "Add an event type", f)
}

func showNewEventType(v *visit) error { return v.showEventTypeForm(eventTypeForm{}, nil) }

func showEditEventType(v *visit) error {
	f, err := v.storedEventType()
	if err != nil {
		return err
	}
	return v.showEventTypeForm(f, nil)
}

func (f *eventTypeForm) values() url.Values {
	return url.Values{"description": {f.Description}, "schema": {f.Schema}, "examples": {f.Examples}, "deprecated": {checked(f.Deprecated)}, "archived": {checked(f.Archived)}}
}

func (v *visit) storedEventType() (eventTypeForm, error) {
	t, err := v.client.EventType(v.ctx, v.field("name"))
	if err != nil {
		return eventTypeForm{}, err
	}
	f := eventTypeForm{Name: t.Name, Description: t.Description, Schema: editable(t.Schema), Deprecated: t.Deprecated, Archived: t.Archived, Exists: true}
	for _, example := range t.Examples {
		f.Examples += editable(example) + "\n\n"
	}
	f.Was = versionOf(f.values())
	return f, nil
}

// editable indents JSON, unless it is so long that the form would then be too large to send.
func editable(value json.RawMessage) string {
	spans, err := indent(string(value))
	if err != nil || len(value) > maxShown {
		return string(value)
	}
	var text strings.Builder
	for _, s := range spans {
		text.WriteString(s.Text)
	}
	return text.String()
}

func (f *eventTypeForm) input() (client.EventTypeInput, error) {
	in := client.EventTypeInput{Name: f.Name, Description: &f.Description, Deprecated: &f.Deprecated, Archived: &f.Archived, Examples: []json.RawMessage{}}
	if err := json.Unmarshal([]byte(cmp.Or(f.Schema, "null")), &in.Schema); err != nil {
		return in, invalid("schema: is not JSON: %v", err)
	}
	for examples := json.NewDecoder(strings.NewReader(f.Examples)); ; {
		var example json.RawMessage
		if err := examples.Decode(&example); errors.Is(err, io.EOF) {
			return in, nil
		} else if err != nil {
			return in, invalid("examples[%d]: is not JSON: %v", len(in.Examples), err)
		}
		in.Examples = append(in.Examples, example)
	}
}

func createEventType(v *visit) error { return v.saveEventType(eventTypeForm{}, nil) }

func updateEventType(v *visit) error {
	stored, err := v.storedEventType()
	if err != nil {
		return err
	}
	return v.saveEventType(stored, v.merge(stored.values()))
}

// saveEventType fills f with what was posted, and saves that unless it has clashed.
func (v *visit) saveEventType(f eventTypeForm, clash error) error {
	f.Name, f.Description, f.Schema, f.Examples = v.field("name"), v.field("description"), v.field("schema"), v.field("examples")
	f.Deprecated, f.Archived = v.field("deprecated") != "", v.field("archived") != ""
	var saved events.EventType
	in, err := f.input()
	if err = cmp.Or(clash, err); err == nil && f.Exists {
		saved, err = v.client.UpdateEventType(v.ctx, f.Name, in)
	} else if err == nil {
		saved, err = v.client.CreateEventType(v.ctx, in)
	}
	if err != nil {
		return v.showEventTypeForm(f, err)
	}
	if stale := catalog.StaleExample(saved); stale != nil {
		v.tell("warn", "The event type is saved, but %v.", stale)
	} else {
		v.tell("good", "The event type is saved.")
	}
	return v.redirect(v.EventTypePath("show", saved.Name))
}
