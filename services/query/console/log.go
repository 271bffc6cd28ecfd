package console

import (
	"net/http"
	"slices"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

type logPage struct {
	logRow
	Verdict verdict
	// Policy is nil once the webhook has another, or is deleted.
	Policy *policy.Policy
	// Attempts come newest first.
	Attempts []attempt
}

type attempt struct {
	events.Attempt
	Why string
}

func (v *visit) pathLog() (events.Log, error) {
	id, err := v.id()
	if err != nil {
		return events.Log{}, err
	}
	return v.client.Log(v.ctx, id)
}

func showLog(v *visit) error {
	log, err := v.pathLog()
	if client.StatusOf(err) == http.StatusNotFound && v.field("new") != "" {
		return render(v, http.StatusOK, "awaited", "Test event", struct{}{}) // The views are a moment behind.
	} else if err != nil {
		return err
	}
	p := logPage{logRow: logRow{Log: log}}
	if hook, err := v.client.Webhook(v.ctx, log.WebhookID); err == nil {
		p.Hook = &hook
	} else if client.StatusOf(err) != http.StatusNotFound {
		return err
	}
	p.Verdict, p.Policy = judge(&log, p.Hook), policyOf(&log, p.Hook)
	for _, a := range slices.Backward(log.WebhookAttempts) {
		p.Attempts = append(p.Attempts, attempt{a, whyFailed(&a, p.Policy)})
	}
	return render(v, http.StatusOK, "log", log.EventType, p)
}

func downloadPayload(v *visit) error {
	log, err := v.pathLog()
	if err != nil {
		return err
	}
	return v.download(log.ID.String()+".json", []byte(log.Data))
}
