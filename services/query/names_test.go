package query

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

var awkwardUIDs = []string{"auth0|5f7c", "auth0|5F7C", "a/b", "a%2Fb", "100% sure?#", "a+b c", "Zoë 客户", "../..", "https://x.example//", "uid:*", `<b>"\`}

func uidPath(uid string) string { return url.PathEscape(events.UIDPrefix + uid) }

func TestAUIDNamesItsSchemeAndWebhookEverywhere(t *testing.T) {
	admin := start(t, withConsole)
	browser := admin.browser().signIn()
	for _, uid := range awkwardUIDs {
		body := encode(t, map[string]string{"uid": uid})
		scheme := read[events.Scheme](admin.post("/api/Scheme", body).is(http.StatusCreated))
		require.Equal(t, uid, *scheme.UID)
		admin.post("/api/Scheme", body).refused(http.StatusConflict, "uid", scheme.ID)
		require.Equal(t, scheme, read[events.Scheme](admin.get("/api/Scheme/"+uidPath(uid))))

		c, body := admin.in("uid:"+uid), encode(t, map[string]string{"uid": uid, "url": "https://shop.example/"})
		hook, _ := c.webhook(body)
		require.Equal(t, scheme.ID, hook.SchemeID)
		c.post("/api/Webhook", body).refused(http.StatusConflict, "uid", hook.ID.String())
		path := "/api/Webhook/" + uidPath(uid)
		require.Equal(t, hook.ID, read[events.Webhook](c.patch(path, c.get(path).body).is(http.StatusOK)).ID)
		admin.get(path).refused(http.StatusNotFound, "does not exist")
		c.get(path + "/Contract").is(http.StatusOK)
		c.get(path + "/Secret").is(http.StatusOK)
		c.post(path+"/RotateSecret", "").is(http.StatusOK)
		c.post(path+"/Test", "").is(http.StatusAccepted)
		c.post(path+"/Recover", `{"since": "2026-01-01"}`).is(http.StatusAccepted)
		require.Contains(t, c.get("/api/Audit?webhookId="+url.QueryEscape("uid:"+uid)).is(http.StatusOK).body, hook.ID.String())
		require.Contains(t, browser.get("/console/s/"+uidPath(uid)+"/webhooks/"+uidPath(uid)).is(http.StatusOK).body, hook.ID.String())

		c.delete(path).is(http.StatusNoContent)
		c.get(path).refused(http.StatusNotFound)
	}
	require.Len(t, read[[]events.Scheme](admin.get("/api/Scheme?filters="+url.QueryEscape(`uid==auth0\|5F7C`))), 1)
	require.Len(t, read[[]events.Scheme](admin.get("/api/Scheme?filters=uid==null")), 1)
	admin.delete("/api/Scheme/" + uidPath("a/b")).is(http.StatusNoContent)
	admin.in("uid:a/b").get("/api/Webhook").refused(http.StatusNotFound, `scheme "uid:a/b" does not exist`)
	admin.in("uid:").get("/api/Webhook").refused(http.StatusBadRequest, "X-Scheme: the uid is empty")
	admin.in("uid:auth0|5f7c").with("Scheme", "uid:auth0|5F7C").get("/api/Webhook").refused(http.StatusBadRequest, "different schemes")
}

// Python and JavaScript send headers so.
func TestAUIDInAHeaderMayBeInLatin1(t *testing.T) {
	c := start(t)
	c.patch("/api/Scheme/default", `{"uid": "Zoë"}`).is(http.StatusOK)
	c.in("uid:Zo\xeb").get("/api/Webhook").is(http.StatusOK)
}

func TestATenantLearnsNothingOfOtherUIDs(t *testing.T) {
	c := start(t)
	c.patch("/api/Scheme/default", `{"uid": "mine"}`).is(http.StatusOK)
	c.post("/api/Scheme", `{"id": "hidden", "uid": "theirs"}`).is(http.StatusCreated)
	tenant := c.token(events.ScopeRead)
	tenant.in("uid:mine").get("/api/Webhook").is(http.StatusOK)
	taken, free := tenant.in("uid:theirs").get("/api/Webhook"), tenant.in("uid:nobody").get("/api/Webhook")
	require.Equal(t, free.refused(http.StatusForbidden).body, strings.Replace(taken.body, "theirs", "nobody", 1))
}

func TestUIDAndMetadataChangeOnlyWhenGiven(t *testing.T) {
	type owned struct {
		UID      *string
		Metadata map[string]string
	}
	c := start(t)
	_, hook := c.webhook(`{"url": "https://shop.example/"}`)
	for path, other := range map[string]string{"/api/Scheme/default": `{"name": "n"}`, hook: `{"description": "d"}`} {
		change := func(body string) owned { return read[owned](c.patch(path, body).is(http.StatusOK)) }
		require.Equal(t, owned{new("42"), map[string]string{"a": " 1\n", "A": ""}}, change(`{"uid": 42, "metadata": {"a": " 1\n", "A": ""}}`))
		require.Equal(t, owned{new("42"), map[string]string{"b": "2"}}, change(`{"metadata": {"b": "2"}}`))
		require.Equal(t, owned{new("42"), map[string]string{"b": "2"}}, change(other))
		require.Equal(t, owned{nil, map[string]string{}}, change(`{"uid": null, "metadata": null}`))
		for body, want := range map[string]string{
			`{"uid": "a\nb"}`: "uid: the uid", `{"uid": "` + strings.Repeat("a", 257) + `"}`: "the limit is 256",
			`{"metadata": {"a": 1}}`: `metadata: the value of "a" must be a string`, `{"metadata": "a"}`: "metadata: must be an object",
			`{"metadata": {"a": "` + strings.Repeat("a", 16<<10) + `"}}`: "metadata: has 16385 bytes",
		} {
			c.patch(path, body).refused(http.StatusBadRequest, want)
		}
	}
}

func TestAnExportWithoutPayloadsHoldsNoUIDOrMetadata(t *testing.T) {
	c := start(t)
	const owned = `"uid": "CANARY@shop.example", "metadata": {"owner": "CANARY@shop.example"}`
	c.patch("/api/Scheme/default", `{`+owned+`}`).is(http.StatusOK)
	c.webhook(`{"url": "https://shop.example/", ` + owned + `}`)
	require.Equal(t, 4, strings.Count(c.get("/api/Audit/Export").body, "CANARY"))
	require.NotContains(t, c.get("/api/Audit/Export?withoutPayloads=true").is(http.StatusOK).body, "CANARY")
}

func TestChannelsAreCheckedShownAndStatedInTheContract(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/", "channels": [" eu ", "eu", 7]}`)
	require.Equal(t, []string{"eu", "7"}, hook.Channels)
	c.webhook(`{"url": "https://shop.example/"}`)
	require.Len(t, read[[]events.Webhook](c.get("/api/Webhook?filters=channels@=eu")), 1)
	const clause = "published in the channel `7` or `eu`"
	require.Contains(t, c.get(path+"/Contract?format=markdown").body, clause)
	require.Contains(t, c.post("/api/Contract", `{"channels": ["eu ", "7"]}`).body, clause)
	require.Contains(t, c.patch(path, `{"channels": null}`).body, `"channels":[]`)
	require.NotContains(t, c.get(path+"/Contract").body, "channel")

	for channels, want := range map[string]string{
		`[""]`: "channels: the channel is empty", `["a,b"]`: "holds a comma", `"eu"`: "channels: must be an array",
		`[` + strings.Repeat(`"a",`, 100) + `"a"]`: "100",
	} {
		c.patch(path, `{"channels": `+channels+`}`).refused(http.StatusBadRequest, want)
		event := fmt.Sprintf(`{"type": "a", "data": 1, "channels": %s}`, channels)
		c.post("/api/Event", event).refused(http.StatusBadRequest, want)
		c.post("/api/Event/Batch", `[{"type": "a", "data": 1}, `+event+`]`).refused(http.StatusBadRequest, "[1].channels", want)
	}
}

func TestTheCatalogueAndTheContractTakeEveryNameAndPattern(t *testing.T) {
	c := start(t)
	for _, name := range []string{"jira:issue.created", "shop/eu.order.created", "shop/eu.order/line.completed"} {
		c.post("/api/EventType", `{"name": "`+name+`"}`).is(http.StatusCreated)
	}
	c.setCheck("names").is(http.StatusOK)
	c.post("/api/Event", `{"type": "jira:issue.created", "data": 1, "channels": ["eu"]}`).is(http.StatusAccepted)
	c.post("/api/Webhook", `{"url": "https://shop.example/", "eventTypes": ["*.completed"]}`).refused(http.StatusBadRequest, "matches no event type")
	_, path := c.webhook(`{"url": "https://shop.example/", "eventTypes": ["*.created", "shop/eu.*.completed"], "channels": ["eu"]}`)

	described := read[struct {
		Webhooks map[string]struct{ Post struct{ Description string } }
	}](c.get(path + "/Contract?format=openapi")).Webhooks
	require.Len(t, described, 4)
	for _, name := range []string{"*.created", "jira:issue.created", "shop/eu.*.completed", "shop/eu.order/line.completed"} {
		require.Contains(t, described[name].Post.Description, "if published in one of the channels", name)
	}
}

func TestRepeatsWithOneKeyDoNotFightOverTheirUID(t *testing.T) {
	c := start(t).with("Idempotency-Key", "k")
	for path, body := range map[string]string{"/api/Scheme": `{"uid": "u"}`, "/api/Webhook": `{"uid": "u", "url": "https://shop.example/"}`} {
		answers := make([]answer, 4)
		var repeats sync.WaitGroup
		for i := range answers {
			repeats.Go(func() { answers[i] = c.post(path, body) })
		}
		repeats.Wait()
		for _, a := range answers {
			require.Equal(t, answers[0].body, a.is(http.StatusCreated).body)
		}
		c.with("Idempotency-Key", "other").post(path, body).refused(http.StatusConflict, "uid")
	}
}

func TestTheConsolesFormKeepsAndClearsNames(t *testing.T) {
	c := start(t, withConsole)
	b := c.browser().signIn()
	form := url.Values{"url": {"https://shop.example/"}, "uid": {" <i>/1 "}, "channels": {"eu, <u> 7,"}, "metadata": {`{"<s>": "a\nb"}`}}
	b.post("/console/s/default/webhooks/new", form.Encode()).is(http.StatusSeeOther)
	hook := read[events.Webhook](c.get("/api/Webhook/" + uidPath("<i>/1")).is(http.StatusOK))
	require.Equal(t, []string{"eu", "<u> 7"}, hook.Channels)
	require.Equal(t, map[string]string{"<s>": "a\nb"}, hook.Metadata.Map())

	page := "/console/s/default/webhooks/" + hook.ID.String()
	for _, body := range []string{b.get(page).body, b.get(page + "/edit").body} {
		for _, text := range []string{"&lt;i&gt;/1", "&lt;u&gt; 7", "&lt;s&gt;"} {
			require.Contains(t, body, text)
		}
	}
	require.Contains(t, b.get("/console/s/default/webhooks?q=%3Cu%3E").body, hook.ID.String())
	require.Contains(t, b.post("/console/s/default/webhooks/new", form.Encode()).is(http.StatusConflict).body, "already exists")

	b.post(page+"/edit", "url=https://shop.example/&uid=&channels=&metadata=").is(http.StatusSeeOther)
	hook = read[events.Webhook](c.get("/api/Webhook/" + hook.ID.String()))
	require.Nil(t, hook.UID)
	require.Empty(t, hook.Channels)
	require.Zero(t, hook.Metadata)
}
