package svix

import (
	"slices"
	"time"

	"github.com/hookline/hookline/events"
)

// status is where a message stands at an endpoint, or how an attempt ended.
type status int

const (
	success status = iota
	pending
	fail
	sending
	canceled
)

var (
	statusTexts = [...]string{success: "success", pending: "pending", fail: "fail", sending: "sending", canceled: "canceled"}
	logStatuses = map[events.Status]status{
		events.Delivered: success, events.Pending: pending, events.Retrying: sending,
		events.Failed: fail, events.Exhausted: fail, events.Skipped: canceled, events.Cancelled: canceled,
	}
)

// statusOf gives canceled only to a client that has asked for expanded statuses, since older SDKs cannot read it.
func statusOf(log events.Status, expanded bool) status {
	if s := logStatuses[log]; s != canceled || expanded {
		return s
	}
	return fail
}

// ofLogs names the statuses of logs that are shown as s.
func (s status) ofLogs(expanded bool) (names []string) {
	for log := range logStatuses {
		if statusOf(log, expanded || s == canceled) == s {
			names = append(names, string(log))
		}
	}
	slices.Sort(names)
	return names
}

// Progress is a log on the wire. It is exported so that it can be embedded.
type Progress struct {
	Status      status     `json:"status"`
	StatusText  string     `json:"statusText"`
	NextAttempt *time.Time `json:"nextAttempt"`
}

func showProgress(log *events.Log, expanded bool) Progress {
	s := statusOf(log.Status, expanded)
	return Progress{s, statusTexts[s], log.NextAttemptDate}
}
