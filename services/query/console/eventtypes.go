package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// CanProvision says whether to offer changes to the schemes and the catalogue.
func (v *visit) CanProvision() bool {
	return slices.Contains(v.Me.Scopes, events.ScopeProvision)
}

// EventTypePath is the address of an event type's page: show, send, edit or delete. The name is in the query, since it may hold slashes.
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

// notArchived selects the event types that customers are offered.
const notArchived = "archived==false"

func showEventTypes(v *visit) (err error) {
	p := eventTypesPage{Search: v.field("q")}
	if p.Number, err = strconv.Atoi(cmp.Or(v.field("page"), "1")); err != nil {
		return errNoPage
	}
	q := client.Query{Filters: term("(name|description)@=*", p.Search), Page: p.Number}
	if !v.CanProvision() {
		q.Filters = strings.TrimSuffix(notArchived+","+q.Filters, ",")
	}
	found, err := v.client.ListEventTypes(v.ctx, q)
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

type eventTypePage struct {
	events.EventType
	// Receivers are the webhooks that an example can be sent to, with those that get the type first.
	Receivers client.Page[events.Webhook]
}

func showEventType(v *visit) (err error) {
	var p eventTypePage
	p.EventType, err = v.client.EventType(v.ctx, v.field("name"))
	if err == nil && len(p.Examples) > 0 && v.CanManage() && !v.Across() {
		p.Receivers, err = v.client.ListWebhooks(v.ctx, client.Query{Filters: "status!=disabled"})
	}
	if err != nil {
		return err
	}
	var getting, others []events.Webhook
	for _, hook := range p.Receivers.Items {
		if len(hook.EventTypes) == 0 || slices.ContainsFunc(hook.EventTypes, func(pattern string) bool { return events.MatchEventType(pattern, p.Name) }) {
			getting = append(getting, hook)
		} else {
			others = append(others, hook)
		}
	}
	p.Receivers.Items = slices.Concat(getting, others)
	return render(v, http.StatusOK, "eventtype", p.Name, p)
}

func sendExample(v *visit) error {
	t, err := v.client.EventType(v.ctx, v.field("name"))
	if err != nil {
		return err
	}
	id, idErr := uuid.Parse(v.field("webhook"))
	i, err := strconv.Atoi(v.field("example"))
	if idErr != nil || err != nil || i < 0 || i >= len(t.Examples) {
		return refusal(http.StatusNotFound, "There is no such example or webhook.")
	}
	sent, err := v.client.TestWebhookWith(v.ctx, id, t.Name, t.Examples[i])
	if err != nil {
		return err
	}
	return v.redirect(logPath(v.Scheme, sent.LogID) + "?new=1")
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
