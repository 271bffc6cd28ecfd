package console

import (
	"fmt"
	"net/http"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/policy"
)

// policyOf returns the policy that a log runs under, or nil if its webhook has another by now, or is nil.
func policyOf(log *events.Log, hook *events.Webhook) *policy.Policy {
	if hook == nil || hook.PolicyRevision != log.PolicyRevision {
		return nil
	}
	return &hook.Policy
}

// whyFailed says what made an attempt a failure. p may be nil.
func whyFailed(a *events.Attempt, p *policy.Policy) string {
	if a.IsSuccessful {
		return ""
	}
	if a.StatusCode != nil {
		return whyRefused(a, p)
	}
	if a.FailureReason == nil {
		return ""
	}
	switch *a.FailureReason {
	case policy.FailureTimeout:
		if a.URL == events.PollURL {
			return "The policy's window closed. The receiver may have fetched the message all the same, and not given its cursor."
		}
		if p != nil && a.Trigger == events.Automatic {
			return fmt.Sprintf("No response came within the policy's %s. The receiver may have acted on the request all the same.", p.Timeout)
		}
		return "No response came before the policy's deadline. The receiver may have acted on the request all the same."
	case policy.FailureDNS:
		return "The URL's host name could not be resolved, so nothing was sent."
	case policy.FailureTLS:
		return "The TLS handshake failed, so nothing was sent. Check the receiver's certificate, and the webhook's TLS settings if it has any."
	case policy.FailureBlocked:
		return "The URL's address is a private or special one that is not allowed, so nothing was sent."
	case policy.FailureToken:
		return "The token endpoint gave no access token, so nothing was sent. Check the webhook's OAuth2 settings."
	case policy.FailureDenied:
		return "The broker refused the URL's credentials, or does not let that user publish there."
	case policy.FailureUnrouted:
		return "The broker has no stream or queue that takes this message, so it was not stored. Check the URL's subject, or its exchange and routing key."
	case policy.FailureRejected:
		return "The broker would not store the message. Its stream or queue may be full, or the message too large."
	default:
		return "The connection could not be made, or broke before a valid response came."
	}
}

func whyRefused(a *events.Attempt, p *policy.Policy) string {
	code := *a.StatusCode
	why := fmt.Sprintf("The policy does not count %d as success.", code)
	if p != nil && a.Trigger == events.Automatic {
		switch p.ActionFor(policy.Outcome{StatusCode: code}) {
		case policy.Fail:
			why = fmt.Sprintf("The policy counts %d as a permanent failure, and does not retry it.", code)
		case policy.Disable:
			why = fmt.Sprintf("On %d, the policy stops and disables the webhook.", code)
		default:
			why = fmt.Sprintf("The policy counts %d as a failure that is worth retrying.", code)
		}
	}
	switch {
	case code/100 == 3:
		why += " Redirects are never followed: give the webhook the final URL."
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		why += " Check the receiver's copy of the secret, and any credentials that it expects."
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed:
		why += " Check that the URL's path is right and takes POST."
	case code == http.StatusTooManyRequests:
		why += " A rate limit on the webhook would slow the requests down."
	}
	return why
}

// verdict answers "did it arrive, and if not, why?" at the top of a log's page.
type verdict struct {
	Headline, Detail string
	// Obstacle says why the log cannot be retried by hand, if it cannot.
	Obstacle string
}

// judge takes nil for a webhook that was deleted.
func judge(log *events.Log, hook *events.Webhook) (v verdict) {
	if last := lastAttempt(*log); last != nil {
		v.Detail = "Last attempt: " + answer(*last) + "."
	}
	switch log.Status {
	case events.Delivered:
		v.Headline = "Delivered"
	case events.Pending:
		if v.Headline = "Waiting for its first attempt"; hook != nil && hook.Kind() == events.KindPoll {
			v.Headline = "Waiting for its receiver to fetch and acknowledge it"
		}
	case events.Retrying:
		v.Headline = "Not delivered yet"
	case events.Failed:
		if v.Headline = "Not delivered: the policy does not retry this outcome"; log.TransformError != "" {
			v.Headline, v.Detail = "Not sent: the transformation failed", "It failed with: "+printable.Line(log.TransformError)+"."
		}
	case events.Exhausted:
		v.Headline = "Not delivered: no automatic attempt is left"
	case events.Skipped:
		v.Headline = "Not delivered: the webhook was disabled"
	case events.Cancelled:
		if v.Headline = "Not delivered: the webhook was deleted"; log.ErasedDate != nil {
			v.Headline = "Not delivered: the payload was erased"
		}
	}
	switch {
	case log.ErasedDate != nil:
		v.Obstacle = "It cannot be sent again, because its payload is erased."
	case hook == nil:
		v.Obstacle = "It cannot be sent again, because its webhook is deleted."
	case log.TransformError != "":
		v.Obstacle = "There is nothing to retry. Once the transformation is mended, Replay sends the event."
	case log.Discarded:
		v.Obstacle = "It cannot be sent again, because its policy has discarded it."
	case hook.Status == events.Disabled:
		v.Obstacle = "To send it again, enable its webhook first."
	case hook.Status != events.Paused:
	case log.RetryRequestedDate != nil:
		v.Detail += " Its webhook is paused, so the manual retry waits until that is resumed."
	case log.InProgress:
		v.Detail += " Its webhook is paused, so it waits until that is resumed."
		if p := policyOf(log, hook); p != nil && p.Window > 0 && log.Status == events.Retrying && hook.Kind() != events.KindPoll {
			v.Detail += fmt.Sprintf(" The retry window of %s from its first attempt keeps running, and no automatic attempt starts after it.", p.Window)
		}
	default:
		v.Detail += " Its webhook is paused. Resuming that does not send this log again."
	}
	return v
}
