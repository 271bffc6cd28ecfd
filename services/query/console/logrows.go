package console

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

const (
	logsPerPage = 50

	// hasOpenRetry is the filter's term for logs whose manual retry waits or runs.
	hasOpenRetry = "retryRequestedDate!=null,"
)

// logRow is a log in a table.
type logRow struct {
	events.Log
	// Hook is nil once it is deleted.
	Hook *events.Webhook
}

// Obstacle says in two words why the log cannot be retried by hand, if it cannot.
func (r logRow) Obstacle() string {
	switch {
	case r.ErasedDate != nil:
		return "erased"
	case r.Hook == nil:
		return "webhook deleted"
	case r.TransformError != "":
		return "transformation failed"
	case r.Discarded:
		return "discarded"
	case r.Hook.Status == events.Disabled:
		return "webhook disabled"
	}
	return ""
}

// Held says whether an attempt waits for the webhook to be resumed.
func (r logRow) Held() bool {
	return r.Hook != nil && r.Hook.Status == events.Paused && (r.InProgress || r.RetryRequestedDate != nil)
}

// webhookKey names a webhook, whose id is unique only within its scheme.
type webhookKey struct {
	scheme string
	id     uuid.UUID
}

// logRows adds their webhooks to a page of logs.
func (v *visit) logRows(logs []events.Log) ([]logRow, error) {
	if len(logs) == 0 {
		return nil, nil
	}
	var ids, schemes []string
	for i := range logs {
		ids, schemes = append(ids, logs[i].WebhookID.String()), append(schemes, sieve.Literal(logs[i].SchemeID))
	}
	anyOf := func(values []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), "|")
	}
	hooks := map[webhookKey]*events.Webhook{}
	for hook, err := range v.client.Webhooks(v.ctx, client.Query{Filters: "id==" + anyOf(ids) + ",schemeId==" + anyOf(schemes), PageSize: client.MaxBatch}) {
		if err != nil {
			return nil, err
		}
		hooks[webhookKey{hook.SchemeID, hook.ID}] = &hook
	}
	rows := make([]logRow, len(logs))
	for i, log := range logs {
		rows[i] = logRow{log, hooks[webhookKey{log.SchemeID, log.WebhookID}]}
	}
	return rows, nil
}

// countLogs is 0 while the database is down, which other parts of a page report.
func (v *visit) countLogs(filters string) int64 {
	found, _ := v.client.ListLogs(v.ctx, client.Query{Filters: filters, PageSize: 1, Count: true})
	return found.Total
}
