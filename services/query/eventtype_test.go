package query

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy/contract"
)

const orderType = `{"name": "orders/create", "description": "An <order>.", "examples": [{"total": 1.10}, {"total": 2}],
	"schema": {"type": "object", "properties": {"total": {"type": "number"}}}}`

func (c client) setCheck(value string) answer {
	return c.do(http.MethodPut, "/api/Setting/EventTypeCheck", `{"value": "`+value+`"}`)
}

func TestAnEventTypesLife(t *testing.T) {
	c := start(t)
	tenant := c.token(events.ScopePublish)
	created := c.post("/api/EventType", orderType).is(http.StatusCreated)
	c.post("/api/EventType", orderType).refused(http.StatusConflict, `"orders/create"`)
	for _, path := range []string{created.header.Get("Location"), "/api/EventType/orders/create", "/API/eventtype/orders/create/"} {
		require.Equal(t, created.body, tenant.in("").get(path).is(http.StatusOK).body, path)
	}
	tenant.get("/api/EventType/Orders/create").refused(http.StatusNotFound, `"Orders/create"`)
	for _, name := range []string{"jira:issue_created", "/odd//name/", "a.b-c"} {
		c.post("/api/EventType", `{"name": "`+name+`"}`).is(http.StatusCreated)
		require.Equal(t, name, read[events.EventType](c.patch("/api/EventType/"+url.PathEscape(name), `{"deprecated": true}`).is(http.StatusOK)).Name)
	}
	require.Equal(t, "["+created.body+"]", tenant.get("/api/EventType/?filters=deprecated==false").body)

	const path = "/api/EventType/orders/create"
	require.Equal(t, created.body, c.patch(path, created.body).is(http.StatusOK).body, "what was read can be sent back")
	c.patch(path, `{"name": "other"}`).refused(http.StatusBadRequest, "cannot be changed")
	c.patch(path, `{"examples": [{"total": "1"}]}`).refused(http.StatusBadRequest, "examples[0]", `"/total"`)
	cleared := read[events.EventType](c.patch(path, `{"schema": null, "examples": null}`).is(http.StatusOK))
	require.Equal(t, "An <order>.", cleared.Description)
	require.Nil(t, cleared.Schema)
	require.Empty(t, cleared.Examples)

	c.delete(path).is(http.StatusNoContent)
	c.delete(path).refused(http.StatusNotFound)
	c.delete("/api/EventType/" + strings.Repeat("a", 9000)).refused(http.StatusNotFound)
	c.post("/api/EventType", `{"name": "hookline.mine"}`).refused(http.StatusBadRequest, "reserved")
	c.post("/api/EventType", `{"name": "order.*"}`).refused(http.StatusBadRequest, "name: ")
	c.post("/api/EventType", `{"name": "a", "schema": {"$ref": "other.json"}}`).refused(http.StatusBadRequest, `schema: refers to "other.json"`)
}

func TestTheCheckHoldsEventsAndWebhooksToTheCatalogue(t *testing.T) {
	c := start(t)
	c.post("/api/EventType", orderType).is(http.StatusCreated)
	const unknown, broken = `{"type": "other", "data": 1}`, `{"type": "orders/create", "data": {"total": "1"}}`
	require.JSONEq(t, `{"value": "off"}`, c.get("/api/Setting/EventTypeCheck").body)
	c.post("/api/Event", unknown).is(http.StatusAccepted)
	c.setCheck("all").refused(http.StatusBadRequest, "off, names or schemas")

	require.JSONEq(t, `{"value": "names"}`, c.setCheck("Names").body)
	c.post("/api/Event", unknown).refused(http.StatusBadRequest, `type: the event type "other" is not in the catalogue`)
	c.post("/api/Event", broken).is(http.StatusAccepted)
	c.post("/api/Webhook", `{"url": "https://shop.example/", "eventTypes": ["order.*"]}`).refused(http.StatusBadRequest, `"order.*"`)
	c.post("/api/Webhook/Subscribe", `{"url": "https://shop.example/", "topic": "other"}`).refused(http.StatusBadRequest, `"other"`)

	c.setCheck("schemas").is(http.StatusOK)
	c.post("/api/Event/Batch", `[{"type": "orders/create", "data": {}}, `+broken+`]`).
		refused(http.StatusBadRequest, `[1].data: the payload of orders/create breaks the schema at "/total": got string, want number`)
	state, err := c.service.cfg.Broker.Events.State(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 2, state.Msgs)

	c.setCheck("off").is(http.StatusOK)
	c.post("/api/Event/Batch", "["+unknown+","+broken+"]").is(http.StatusAccepted)
}

func TestATestSendsTheGivenDataOrTheFirstExample(t *testing.T) {
	c := start(t)
	c.post("/api/EventType", orderType).is(http.StatusCreated)
	c.post("/api/EventType", `{"name": "bare"}`).is(http.StatusCreated)
	_, path := c.webhook(`{"url": "https://shop.example/", "eventTypes": ["bare"]}`)
	path += "/Test"
	sends := func(body, eventType, payload string) {
		t.Helper()
		c.post(path, body).is(http.StatusAccepted)
		facts := c.facts(events.TypeDeliveryRequested)
		request := facts[len(facts)-1].Data.(*events.DeliveryRequested)
		require.Equal(t, eventType, request.EventType)
		require.Regexp(t, payload, request.Payload)
	}
	sends(`{"type": "orders/create"}`, "orders/create", `^{"total":1\.10}$`)
	sends(`{"type": "unlisted", "data": {"a":  1, "a": 2}}`, "unlisted", `^{"a":  1, "a": 2}$`)
	sends(`{"type": "bare", "data": null}`, "bare", `^null$`)
	c.post(path, `{"type": "bare"}`).refused(http.StatusBadRequest, "has no example")
	c.post(path, `{"type": "unlisted"}`).refused(http.StatusBadRequest, "not in the catalogue")
	c.post(path, `{"data": 1, "type": ""}`).refused(http.StatusBadRequest, "type: is required")
	c.post(path, `{"type": "hookline.webhook.disabled", "data": 1}`).refused(http.StatusBadRequest, "reserved")
	c.post(path, `{"type": "bare", "data": `+strings.Repeat("1", maxPayload+1)+`}`).refused(http.StatusRequestEntityTooLarge)

	c.setCheck("schemas").is(http.StatusOK)
	c.post(path, `{"type": "unlisted", "data": 1}`).refused(http.StatusBadRequest, "not in the catalogue")
	c.post(path, `{"type": "orders/create", "data": {"total": ""}}`).refused(http.StatusBadRequest, `"/total"`)
	for _, body := range []string{"", "{}", `{"type": "hookline.test"}`} {
		sends(body, events.EventTest, `"webhookId"`)
	}
}

// The first release read no body there.
func TestATestIgnoresABodyThatNamesNoType(t *testing.T) {
	c := start(t)
	_, path := c.webhook(`{"url": "https://shop.example/"}`)
	path += "/Test"
	others := []string{
		"ping", "type=a", `"type"`, `["type"]`, "null", `{"data": 1}`, `{"note": "type", "a": {"type": "b"}}`,
		`{"a": 1, "a": 2}`, `{"a": `, "\xff\xfe{\x00}\x00",
	}
	for _, body := range others {
		c.post(path, body).is(http.StatusAccepted)
	}
	c.with("Content-Encoding", "gzip").post(path, "\x1f\x8b").is(http.StatusAccepted)

	for body, want := range map[string]string{
		`{"date": 1, "Type": "a"}`: "date: is an unknown field", `{"type": "a", "data": `: "not JSON", `{"type": []}`: "type: ",
		"\xff\xfe" + strings.Join(strings.Split(`{"type": "a"}`, ""), "\x00"): "UTF-16",
	} {
		c.post(path, body).refused(http.StatusBadRequest, want)
	}
	facts := c.facts(events.TypeDeliveryRequested)
	require.Len(t, facts, len(others)+1)
	for _, fact := range facts {
		require.Equal(t, events.EventTest, fact.Data.(*events.DeliveryRequested).EventType)
	}
}

func TestAContractDescribesOnlyTheTypesThatItsWebhookGets(t *testing.T) {
	c := start(t)
	_, path := c.webhook(`{"url": "https://shop.example/", "eventTypes": ["*.paid", "orders/create"]}`)
	require.NotContains(t, c.get(path+"/Contract").body, "payloads")
	for _, body := range []string{orderType, `{"name": "invoice.paid"}`, `{"name": "invoice.sent"}`} {
		c.post("/api/EventType", body).is(http.StatusCreated)
	}
	types := read[contract.Contract](c.get(path + "/Contract")).Payloads.EventTypes
	require.Len(t, types, 2)
	require.Equal(t, "invoice.paid", types[0].Name)
	require.JSONEq(t, `{"type": "object", "properties": {"total": {"type": "number"}}}`, string(types[1].Schema))
	require.Len(t, types[1].Examples, 2)
	require.Len(t, read[contract.Contract](c.post("/api/Contract", `{}`)).Payloads.EventTypes, 3)
}

func TestTheConsoleKeepsTheCatalogue(t *testing.T) {
	c := start(t, withConsole)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	b := c.browser().signIn()
	const base = "/console/s/default/event-types"
	require.Contains(t, b.get(base).is(http.StatusOK).body, "The catalogue is empty")

	form := url.Values{"name": {"orders/create"}, "description": {"An <order>."}, "schema": {`{"required": ["total"]}`}, "examples": {"{}"}}
	refused := b.post(base+"/new", form.Encode()).is(http.StatusBadRequest).body
	require.Contains(t, refused, "Examples, number 1: breaks the schema")
	require.Contains(t, refused, "An &lt;order&gt;.</textarea>")
	form.Set("examples", "{\"total\":\r\n 1.10}\r\n\r\n{\"total\": 2}\r\n")
	page := b.post(base+"/new", form.Encode()).is(http.StatusSeeOther).header.Get("Location")
	require.Contains(t, b.get(page).is(http.StatusOK).body, "1.10")
	require.Contains(t, b.get(base+"?q=ORDER").body, "An &lt;order&gt;.")

	require.Contains(t, b.get(base+"/edit?name=orders%2Fcreate").is(http.StatusOK).body, "1.10")
	form.Set("schema", "")
	form.Set("deprecated", "on")
	b.post(base+"/edit", form.Encode()).is(http.StatusSeeOther)
	stored := read[events.EventType](c.get("/api/EventType/orders/create"))
	require.True(t, stored.Deprecated && stored.Schema == nil && len(stored.Examples) == 2, "%+v", stored)

	webhookPage := "/console/s/default/webhooks/" + hook.ID.String()
	require.Contains(t, b.get(webhookPage).body, "<option>orders/create</option>")
	b.post(webhookPage+"/test", "type=orders/create").is(http.StatusSeeOther)
	require.Equal(t, `{"total":1.10}`, c.facts(events.TypeDeliveryRequested)[0].Data.(*events.DeliveryRequested).Payload)

	form.Set("archived", "on")
	b.post(base+"/edit", form.Encode()).is(http.StatusSeeOther)
	require.Contains(t, b.get(base).body, ">archived<")
	require.NotContains(t, b.get("/console/s/default/webhooks/new").is(http.StatusOK).body, "orders/create")

	b.post(base+"/check", "value=names").is(http.StatusSeeOther)
	require.Contains(t, b.get(base).body, `<option value="names" selected>`)

	token := strings.TrimPrefix(c.token(events.ScopeRead, events.ScopeManage).header.Get("Authorization"), "Bearer ")
	cookie, _, _ := strings.Cut(b.post("/console/signin", "token="+token).header.Get("Set-Cookie"), ";")
	tenant := b.with("Cookie", cookie)
	require.NotContains(t, tenant.get(base).is(http.StatusOK).body+tenant.get(page).is(http.StatusOK).body, "event-types/edit")
	tenant.get(base + "/new").is(http.StatusForbidden)
	tenant.post(base+"/delete", "name=orders/create").is(http.StatusForbidden)

	b.get(base + "/delete?name=orders%2Fcreate").is(http.StatusOK)
	b.post(base+"/delete", "name=orders/create").is(http.StatusSeeOther)
	b.get(page).is(http.StatusNotFound)
}
