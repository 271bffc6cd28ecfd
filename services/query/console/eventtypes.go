package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

// CanProvision says whether to offer changes to the schemes and the catalogue.
func (v *visit) CanProvision() bool {
	return v.Me.Admin || slices.Contains(v.Me.Scopes, events.ScopeProvision)
}

// EventTypePath is the address of an event type's page: show, edit or delete. The name is in the query, since it may hold slashes.
func (v *visit) EventTypePath(page, name string) string {
	return v.Base() + "/event-types/" + page + "?name=" + url.QueryEscape(name)
}

// provisioning spares a visitor a form that the API would refuse.
func provisioning(handle handler) handler {
	return func(v *visit) error {
		if !v.CanProvision() {
			return refusal(http.StatusForbidden, `This needs the admin token, or one with the scope "provision".`)
		}
		return handle(v)
	}
}

type eventTypesPage struct {
	Types  []events.EventType
	Search string
	pager
	// Check is shown to the admin alone.
	Check events.EventTypeCheck
}

func showEventTypes(v *visit) (err error) {
	p := eventTypesPage{Search: v.field("q")}
	if p.Number, err = strconv.Atoi(cmp.Or(v.field("page"), "1")); err != nil {
		return errNoPage
	}
	found, err := v.client.ListEventTypes(v.ctx, client.Query{Filters: term("(name|description)@=*", p.Search), Page: p.Number})
	if err == nil && v.Me.Admin {
		p.Check, err = v.client.EventTypeCheck(v.ctx)
	}
	if err != nil {
		return err
	}
	if p.Types = found.Items; found.Next != nil {
		p.Next = strconv.Itoa(found.Next.Page)
	}
	return render(v, http.StatusOK, "eventtypes", "Event types", p)
}

func setEventTypeCheck(v *visit) error {
	if err := v.client.SetEventTypeCheck(v.ctx, events.EventTypeCheck(v.field("value"))); err != nil {
		return err
	}
	v.tell("good", "The check is now %s, in every scheme.", v.field("value"))
	return v.redirect(v.Base() + "/event-types")
}

func showEventType(v *visit) error {
	t, err := v.client.EventType(v.ctx, v.field("name"))
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "eventtype", t.Name, t)
}

// eventTypeForm holds the text of the fields.
type eventTypeForm struct {
	Name, Description, Schema string
	// Examples are JSON values, one after another.
	Examples   string
	Deprecated bool

	Exists bool
	Error  string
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
	t, err := v.client.EventType(v.ctx, v.field("name"))
	if err != nil {
		return err
	}
	f := eventTypeForm{Name: t.Name, Description: t.Description, Schema: editable(t.Schema), Deprecated: t.Deprecated, Exists: true}
	for _, example := range t.Examples {
		f.Examples += editable(example) + "\n\n"
	}
	return v.showEventTypeForm(f, nil)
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
	in := client.EventTypeInput{Name: f.Name, Description: &f.Description, Deprecated: &f.Deprecated, Examples: []json.RawMessage{}}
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

func createEventType(v *visit) error { return v.saveEventType(false) }

func updateEventType(v *visit) error { return v.saveEventType(true) }

func (v *visit) saveEventType(exists bool) error {
	f := eventTypeForm{
		Name: v.field("name"), Description: v.field("description"), Schema: v.field("schema"), Examples: v.field("examples"),
		Deprecated: v.field("deprecated") != "", Exists: exists,
	}
	var saved events.EventType
	in, err := f.input()
	if err == nil && exists {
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

func confirmEventTypeDeletion(v *visit) error {
	t, err := v.client.EventType(v.ctx, v.field("name"))
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "eventtype_delete", "Delete the event type", t)
}

func deleteEventType(v *visit) error {
	if err := v.client.DeleteEventType(v.ctx, v.field("name")); err != nil {
		return err
	}
	v.tell("good", "The event type is deleted.")
	return v.redirect(v.Base() + "/event-types")
}

func lines(text string) []string { return strings.Split(text, "\n") }

func firstLine(text string) string { return lines(text)[0] }
