package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func sealAndErase(t *testing.T, b *tab, c *harness.Client) {
	b.enter(harness.AdminToken)
	b.visit(base(c) + "/limits")
	b.fill("payloads", "sealed")
	b.follow("Save")
	b.see("sealed")

	c.AddWebhook(harness.Refusing(t), object{"status": "paused"})
	c.Must(202, "POST", "/api/Event", object{"type": "customer.moved", "id": "move", "subjectId": "<ann>", "data": "Elm Street"}, nil)
	log := base(c) + "/logs/" + c.AwaitLog("move", events.Pending, 0).ID.String()
	b.visit(log)
	b.see("Elm Street")

	b.follow("Logs")
	b.follow("Erase…")
	b.fill("subjectId", " <ann> ")
	b.leave(func() { eval[bool](b, `document.querySelector("[name=sure]").form.submit(), true`) })
	b.see("Nothing was erased")
	eval[bool](b, `document.querySelector("[name=sure]").checked = true`)
	b.follow("Erase for good")
	b.see("Erased 1 event and 1 log", "Sealed payloads are being overwritten")

	b.visit(log)
	b.see("Not delivered: the payload was erased", "with all that receivers answered")
	require.NotRegexp(t, "Elm Street|Retry now|Download", b.text())
	b.follow("All deliveries of this event")
	b.see("with all that receivers answered")
}
