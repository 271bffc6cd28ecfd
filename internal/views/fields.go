package views

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// table is where a field is stored.
type table struct {
	name string
	// link ties a row, o, to the log l.
	link string
}

var (
	logsTable     = table{name: "logs"}
	schemesTable  = table{"schemes", "o.key = l.scheme"}
	targetsTable  = table{"targets", "o.key = l.target"}
	statesTable   = table{"states", "o.key = l.state"}
	payloadsTable = table{"payloads", "o.first_log = " + payloadOfLog}
	retriesTable  = table{"manual_retries", "o.scheme = l.scheme AND o.log_id = l.id"}
)

// column is a field of a log, in SQL and in Go.
type column struct {
	sieve.Field
	table table
	name  string
	get   func(*events.Log) sieve.Value
}

// ofLog returns the field of the log l.
func (c *column) ofLog() string {
	if c.table == logsTable {
		return "l." + c.name
	}
	value := "(SELECT o." + c.name + " FROM " + c.table.name + " o WHERE " + c.table.link + ")"
	if c.Field == dataField {
		return "coalesce(l.body, " + value + ")"
	}
	return value
}

// ofOwnTable returns the field in a query of its own table.
func (c *column) ofOwnTable() string { return c.name }

var (
	idField        = sieve.Field{Name: "id", Kind: sieve.UUID}
	schemeField    = sieve.Field{Name: "schemeId"}
	eventIDField   = sieve.Field{Name: "eventId"}
	eventTypeField = sieve.Field{Name: "eventType"}
	dataField      = sieve.Field{Name: "data"}
	erasedField    = sieve.Field{Name: "erasedDate", Kind: sieve.Time, Nullable: true}
	transformField = sieve.Field{Name: "transformError", Nullable: true}
	webhookField   = sieve.Field{Name: "webhookId", Kind: sieve.UUID}
	statusField    = sieve.Field{Name: "status"}
	discardedField = sieve.Field{Name: "discarded", Kind: sieve.Bool}
	retryField     = sieve.Field{Name: "retryRequestedDate", Kind: sieve.Time, Nullable: true}
	createdField   = sieve.Field{Name: "createdDate", Kind: sieve.Time}
	updatedField   = sieve.Field{Name: "updatedDate", Kind: sieve.Time}
)

var columns = []column{
	{idField, logsTable, "id", func(l *events.Log) sieve.Value { return idValue(l.ID) }},
	{schemeField, schemesTable, "id", func(l *events.Log) sieve.Value { return textValue(l.SchemeID) }},
	{eventIDField, logsTable, "event_id", func(l *events.Log) sieve.Value { return textValue(l.EventID) }},
	{eventTypeField, logsTable, "event_type", func(l *events.Log) sieve.Value { return textValue(l.EventType) }},
	{dataField, payloadsTable, "data", func(l *events.Log) sieve.Value { return textValue(l.Data) }},
	{webhookField, targetsTable, "webhook_id", func(l *events.Log) sieve.Value { return idValue(l.WebhookID) }},
	{sieve.Field{Name: "webhook.id", Kind: sieve.UUID}, targetsTable, "webhook_id", func(l *events.Log) sieve.Value { return idValue(l.WebhookID) }},
	{sieve.Field{Name: "webhook.url"}, targetsTable, "url", func(l *events.Log) sieve.Value { return textValue(l.Webhook.URL) }},
	{
		sieve.Field{Name: "webhook.email", Nullable: true}, targetsTable, "email",
		func(l *events.Log) sieve.Value { return nullable(l.Webhook.Email, textValue) },
	},
	{sieve.Field{Name: "policyRevision"}, targetsTable, "revision", func(l *events.Log) sieve.Value { return textValue(l.PolicyRevision) }},
	{
		sieve.Field{Name: "isLastAttemptSuccessful", Kind: sieve.Bool}, statesTable, "last_successful",
		func(l *events.Log) sieve.Value { return sieve.Value{Bool: l.IsLastAttemptSuccessful} },
	},
	{
		sieve.Field{Name: "inProgress", Kind: sieve.Bool}, statesTable, "in_progress",
		func(l *events.Log) sieve.Value { return sieve.Value{Bool: l.InProgress} },
	},
	{statusField, statesTable, "status", func(l *events.Log) sieve.Value { return textValue(string(l.Status)) }},
	{discardedField, logsTable, "discarded", func(l *events.Log) sieve.Value { return sieve.Value{Bool: l.Discarded} }},
	{
		sieve.Field{Name: "nextAttemptDate", Kind: sieve.Time, Nullable: true}, logsTable, "due",
		func(l *events.Log) sieve.Value { return nullable(l.NextAttemptDate, timeValue) },
	},
	{
		sieve.Field{Name: "attemptCount", Kind: sieve.Number}, logsTable, "attempt_count",
		func(l *events.Log) sieve.Value { return numberValue(len(l.WebhookAttempts)) },
	},
	{sieve.Field{Name: "lastStatusCode", Kind: sieve.Number, Nullable: true}, logsTable, "last_code", lastStatusCode},
	{retryField, retriesTable, "requested", func(l *events.Log) sieve.Value { return nullable(l.RetryRequestedDate, timeValue) }},
	{createdField, logsTable, "created", func(l *events.Log) sieve.Value { return timeValue(l.CreatedDate) }},
	{updatedField, logsTable, "updated", func(l *events.Log) sieve.Value { return timeValue(l.UpdatedDate) }},
	{erasedField, logsTable, "erased", func(l *events.Log) sieve.Value { return nullable(l.ErasedDate, timeValue) }},
	{transformField, logsTable, "transform_error", func(l *events.Log) sieve.Value {
		return sieve.Value{Text: l.TransformError, Null: l.TransformError == ""}
	}},
}

// publishedColumn is the payload of a log's event, whatever the log sent. Only searches of events use it.
var publishedColumn = column{Field: sieve.Field{Name: "published"}, table: payloadsTable, name: "data"}

// LogFields returns what filters and sorts of logs may name.
func LogFields() []sieve.Field {
	fields := make([]sieve.Field, len(columns))
	for i := range columns {
		fields[i] = columns[i].Field
	}
	return fields
}

// LogChoices returns the values of those fields that have only a few.
func LogChoices() sieve.Choices {
	var names []string
	for _, status := range statuses {
		names = append(names, string(status))
	}
	return sieve.Choices{statusField: slices.Compact(names)}
}

// LogValues returns the fields of a log, for [sieve.Filter.Match].
func LogValues(log *events.Log) func(sieve.Field) sieve.Value {
	return func(field sieve.Field) sieve.Value { return columnOf(field).get(log) }
}

func columnOf(field sieve.Field) *column {
	for i := range columns {
		if columns[i].Field == field {
			return &columns[i]
		}
	}
	if field == publishedColumn.Field {
		return &publishedColumn
	}
	panic("views: " + field.Name + " is not one of LogFields")
}

func lastStatusCode(l *events.Log) sieve.Value {
	if len(l.WebhookAttempts) == 0 {
		return sieve.Value{Null: true}
	}
	return nullable(l.WebhookAttempts[len(l.WebhookAttempts)-1].StatusCode, numberValue)
}

func idValue(id uuid.UUID) sieve.Value  { return sieve.Value{UUID: id} }
func textValue(text string) sieve.Value { return sieve.Value{Text: text} }
func timeValue(t time.Time) sieve.Value { return sieve.Value{Time: t} }
func numberValue(n int) sieve.Value     { return sieve.Value{Number: float64(n)} }

func nullable[T any](p *T, value func(T) sieve.Value) sieve.Value {
	if p == nil {
		return sieve.Value{Null: true}
	}
	return value(*p)
}
