package console

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// rangePage is the form of Recover, or of Replay.
type rangePage struct {
	Hook                events.Webhook
	Since, Until, Error string
	IncludeRetrying     bool
	// Resending counts the logs whose manual retry waits or runs.
	Resending int64
}

func rangeFrom(hook events.Webhook, since time.Time) rangePage {
	return rangePage{Hook: hook, Since: since.UTC().Format("2006-01-02T15:04")}
}

// showRecovery offers the last day, or from a day before the webhook began to fail.
func showRecovery(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	since := time.Now()
	if hook.FailingSince != nil {
		since = *hook.FailingSince
	}
	return v.recoveryForm(rangeFrom(hook, since.Add(-24*time.Hour)), nil)
}

func (v *visit) recoveryForm(p rangePage, failure error) error {
	p.Resending = v.countLogs(hasOpenRetry + term("webhookId==", p.Hook.ID.String()))
	var status int
	status, p.Error = v.outcome(failure)
	return render(v, status, "recover", "Recover", p)
}

// stillRetrying is a sentence on the logs of a range that Recover has left to their automatic retries, if there are any.
func (v *visit) stillRetrying(p *rangePage, r client.EventRange) string {
	filters := term("webhookId==", p.Hook.ID.String()) + "status==retrying,retryRequestedDate==null," + term("createdDate>=", r.Since.Format(time.RFC3339Nano))
	if !r.Until.IsZero() {
		filters += term("createdDate<=", r.Until.Format(time.RFC3339Nano))
	}
	if count := int(v.countLogs(filters)); count > 0 && !p.IncludeRetrying {
		return fmt.Sprintf(" Left out %s that will be retried automatically.", english.Plural(count, "log", ""))
	}
	return ""
}

func recoverLogs(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	p := rangePage{Hook: hook, Since: v.field("since"), Until: v.field("until"), IncludeRetrying: v.field("includeRetrying") != ""}
	var count int
	period, err := p.period()
	if err == nil {
		count, err = v.client.Recover(v.ctx, hook.ID, client.Recovery{Since: period.Since, Until: period.Until, IncludeRetrying: p.IncludeRetrying})
	}
	if err == nil && count == 0 {
		err = refusal(http.StatusOK, "That range has no log left to recover, so nothing was sent.%s", v.stillRetrying(&p, period))
	}
	if err != nil {
		return v.recoveryForm(p, err)
	}
	v.tell("good", "Sending %s again.%s", english.Plural(count, "log", ""), v.stillRetrying(&p, period))
	return v.redirect(v.Base() + "/logs?webhook=" + hook.ID.String())
}

// period is the range to send. It refuses a disabled webhook before the API does, whose words are not the form's.
func (p *rangePage) period() (r client.EventRange, err error) {
	if p.Hook.Status == events.Disabled {
		return r, refusal(http.StatusConflict, "Nothing was sent, because the webhook is disabled.")
	}
	if r.Since, err = sieve.ParseTime(p.Since); err != nil {
		return r, invalid("since: %v", err)
	}
	if p.Until != "" {
		// The form's fields cannot hold a date alone, so its midnight stands for it.
		until, err := sieve.ParseMoment(strings.TrimSuffix(p.Until, "T00:00"))
		if err != nil {
			return r, invalid("until: %v", err)
		}
		r.Until = until.EndOfRange(r.Since)
	}
	return r, nil
}

// showReplay offers the last day.
func showReplay(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "replay", "Replay", rangeFrom(hook, time.Now().Add(-24*time.Hour)))
}

func replayEvents(v *visit) error {
	hook, err := v.pathWebhook()
	if err != nil {
		return err
	}
	p := rangePage{Hook: hook, Since: v.field("since"), Until: v.field("until")}
	var done client.Replayed
	period, err := p.period()
	if err == nil {
		done, err = v.client.Replay(v.ctx, hook.ID, period)
	}
	if err == nil && done == (client.Replayed{}) {
		err = refusal(http.StatusOK, "The webhook has a log of every event of that range that it matches, so nothing was sent.")
	}
	if err != nil {
		var status int
		status, p.Error = v.outcome(err)
		return render(v, status, "replay", "Replay", p)
	}
	if sending := english.Plural(done.Count, "event", ""); done.Through.IsZero() {
		v.tell("good", "Sending %s that the webhook had missed.", sending)
	} else {
		v.tell("warn", "Sending %s that the webhook had missed. The newest events are still queued, and were left out: replay again later.", sending)
	}
	return v.redirect(v.Base() + "/logs?webhook=" + hook.ID.String())
}
