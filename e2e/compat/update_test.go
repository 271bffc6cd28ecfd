package compat_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/datadir"
)

type object = harness.Object

func TestUpdate(t *testing.T) {
	if *update == "" {
		return
	}
	dir, err := filepath.Abs(filepath.Join("testdata", *update))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	save := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}

	s := harness.Start(t, harness.Unaudited("its export is verified here"))
	m, secretPath := fill(t, s)
	// Without the dispatcher, the waiting retry stays as it is from here on.
	s.Restart(harness.Flag("services", "projector,query"))
	s.In(scheme).AwaitLog(waitingEvent, events.Retrying, 2)
	m.Answers = map[string]json.RawMessage{}
	for _, path := range []string{
		"/api/Scheme", "/api/Setting/WebhookLogRetention", "/api/Token", "/api/Webhook", secretPath, "/api/WebhookLog",
		"/api/Event/unwanted", "/api/Event/garbled", "/api/Event/missed", "/api/Event", "/api/EventType", "/api/Backlog",
		"/api/Usage?since=2000-01-01&step=1d", "/api/Setting/SchemeLimits", "/api/Setting/EventTypeCheck",
		"/api/WebhookLog?filters=data@=Street", "/api/Event/sealed-unwanted",
	} {
		m.Answers[path] = s.In(scheme).Must(200, "GET", path, nil, nil).Body
	}
	m.AuditKey = decode[struct{ PublicKey string }](t, s.Must(200, "GET", "/api/Audit/Key", nil, nil).Body).PublicKey
	save(documentFile, s.Must(200, "GET", "/openapi.json", nil, nil).Body)
	save(exportFile, s.In("*").Must(200, "GET", "/api/Audit/Export", nil, nil).Body)
	m.Verdict = verify(t, m.AuditKey, filepath.Join(dir, exportFile))
	s.Stop()

	require.NoError(t, os.RemoveAll(filepath.Join(s.Dir, datadir.ReserveFile)))
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	require.NoError(t, files.AddFS(os.DirFS(s.Dir)))
	require.NoError(t, files.Close())
	save(dataFile, archive.Bytes())
	described, err := json.MarshalIndent(m, "", "  ")
	require.NoError(t, err)
	save(manifestFile, append(described, '\n'))
}

// fill gives a server one of each thing that it stores. None may run out with time:
// the retention is a century, the token never expires, and the waiting retry has no window.
func fill(t *testing.T, s *harness.Server) (m manifest, secretPath string) {
	s.Must(200, "PUT", "/api/Setting/WebhookLogRetention", object{"value": "36500d"}, nil)
	s.Must(201, "POST", "/api/Scheme", object{"id": scheme, "name": "Acme Ltd"}, nil)
	c := s.In(scheme)
	token := c.Must(201, "POST", "/api/Token", object{"name": "checkout", "scopes": []string{"read", "publish"}}, nil)
	m = manifest{EncryptionKey: harness.EncryptionKey, Secret: harness.Secret, Token: decode[struct{ Token string }](t, token.Body).Token}

	add := func(id string, status int, fields object) harness.Webhook {
		fields["eventTypes"] = []string{"order." + id}
		r := harness.NewReceiver(t, harness.Statuses(status))
		return c.AddWebhook(strings.Replace(r.URL, "//", "//shop:"+urlPassword+"@", 1)+"/"+id, fields)
	}
	publish := func(id, payload string) string {
		c.Must(202, "POST", "/api/Event", `{"type":"order.`+id+`","id":"`+id+`","data":`+payload+`}`, nil)
		return id
	}

	delivering := add("paid", 200, object{"filter": "data.total > 100", "signature": "stripe", "email": "ops@shop.example", "policy": "standard"})
	c.Retry(c.AwaitLog(publish("paid", `{"total": 120}`), events.Delivered, 1).ID)
	c.AwaitLog("paid", events.Delivered, 2)
	add(failedEvent, 404, object{"policy": "sns"})
	c.AwaitLog(publish(failedEvent, "1"), events.Failed, 1)
	deleted := add("exhausts", 500, object{"policy": "github"})
	c.AwaitLog(publish("exhausts", "2"), events.Exhausted, 1)
	c.Must(204, "DELETE", deleted.Path(), nil, nil)
	add(pausedEvent, 200, object{"id": filepath.Base(pausedWebhook), "status": "paused", "ordered": true})
	c.AwaitLog(publish(pausedEvent, "3"), events.Pending, 0)

	add("shared", 200, object{})
	add("shared", 200, object{})
	c.AwaitLogs(2, "status==delivered,eventId=="+publish("shared", `{"to": "two webhooks"}`))

	publish("unwanted", "4")
	_, js := s.Publisher()
	_, err := js.Publish(t.Context(), events.PublishSubject(scheme, "order.paid"), []byte("{nope"), jetstream.WithMsgID("garbled"))
	require.NoError(t, err)

	fillPlatform(t, s, add("missed", 200, object{"uid": "shop/eu", "metadata": object{"team": "web"}, "channels": []string{"eu"}, "filter": "data.totl > 0"}))

	fillDestinations(t, c)
	fillPrivate(t, c)
	m.Cursor = leavePage(t, c)

	add(waitingEvent, 503, object{"headers": object{"X-Api-Key": headerValue}, "policy": object{"preset": "loyale", "schedule": []string{"100ms", "10s"}}})
	c.AwaitLog(publish(waitingEvent, waitingPayload), events.Retrying, 2)
	s.Must(200, "PUT", "/api/Setting/EventTypeCheck", object{"value": "schemas"}, nil)
	return m, delivering.Path() + "/Secret"
}

// fillPlatform adds what the operator of many schemes stores. The faulty webhook misses an event, and gets it by a replay.
func fillPlatform(t *testing.T, s *harness.Server, faulty harness.Webhook) {
	c := s.In(scheme)
	c.Must(202, "POST", "/api/Event", object{"type": "order.missed", "id": "missed", "channels": []string{"eu"}, "data": object{"total": 1}}, nil)
	harness.Until(t, "the event to go to no webhook", func() bool {
		return decode[struct{ Status string }](t, c.Must(200, "GET", "/api/Event/missed", nil, nil).Body).Status == "unmatched"
	})
	c.Must(200, "PATCH", faulty.Path(), object{"filter": "data.total > 0"}, nil)
	c.Must(202, "POST", faulty.Path()+"/Replay", object{"since": "2000-01-01"}, nil)
	c.AwaitLog("missed", events.Delivered, 1)

	s.Must(200, "PUT", "/api/Setting/SchemeLimits", object{"value": object{"webhooks": 50}}, nil)
	s.Must(201, "POST", "/api/Scheme", object{
		"id": "unpaid", "uid": "auth0|5f7c", "metadata": object{"plan": "gold"}, "status": "suspended",
		"limits": object{"eventsPerSecond": 0.5, "backlog": 1000}, "defaultPolicy": "github", "retention": "90d",
	}, nil)
	s.Must(201, "POST", "/api/EventType", object{
		"name": "order.paid", "description": "An order was paid.", "schema": object{"required": []string{"total"}}, "examples": []object{{"total": 120}},
	}, nil)

	signup := s.In("*").Must(201, "POST", "/api/Token", object{"name": "signup", "scopes": []string{"provision", "manage", "read"}}, nil)
	maker := s.In(scheme)
	maker.Token = decode[struct{ Token string }](t, signup.Body).Token
	maker.Must(201, "POST", "/api/Token", object{"name": "dashboard", "scopes": []string{"read"}}, nil)
}

// fillPrivate erases a subject that has an inline log and a sealed one, keeps another's, and leaves the scheme sealed.
func fillPrivate(t *testing.T, c *harness.Client) {
	r := harness.NewReceiver(t, func(w http.ResponseWriter, r harness.Request) { _, _ = io.WriteString(w, "got "+r.Body) })
	c.AddWebhook(r.URL, object{"eventTypes": []string{"customer.moved"}})
	move := func(id, subject, address string) {
		c.Must(202, "POST", "/api/Event", object{"type": "customer.moved", "id": id, "subjectId": subject, "data": address}, nil)
		c.AwaitLog(id, events.Delivered, 1)
	}
	move("inline-erased", erasedSubject, "1 Elm Street")
	c.Must(200, "PATCH", "/api/Scheme/"+scheme, object{"payloads": "sealed"}, nil)
	move("sealed-erased", erasedSubject, "2 Elm Street")
	move("sealed", keptSubject, "3 Oak Street")
	c.Must(202, "POST", "/api/Event", object{"type": "customer.left", "id": "sealed-unwanted", "subjectId": keptSubject, "data": 5}, nil)
	c.Must(200, "POST", "/api/Erasure", object{"subjectId": erasedSubject}, nil)
	require.Equal(t, 2, c.Count("erasedDate!=null"))
}
