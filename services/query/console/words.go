package console

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/policy"
)

func size(text string) string { return humanize.IBytes(uint64(len(text))) }

func volume(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func millis(ms float64) string {
	switch {
	case ms >= 1000:
		return humanize.FtoaWithDigits(ms/1000, 1) + " s"
	case ms >= 10:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return humanize.FtoaWithDigits(ms, 1) + " ms"
}

// percent never rounds a few failures away, nor a few successes.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	if part > 0 && part < whole {
		share = min(max(share, 0.1), 99.9)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
}

// tone is the style of a log's status.
func tone(status events.Status) string {
	switch status {
	case events.Delivered:
		return "good"
	case events.Retrying:
		return "warn"
	case events.Failed, events.Exhausted:
		return "bad"
	}
	return "plain"
}

var lineBreaks = regexp.MustCompile(`[ \t]*[\r\n\t]\s*`)

// oneLine is strangers' text with a space for each line break.
func oneLine(text string) string { return printable.Line(lineBreaks.ReplaceAllString(text, " ")) }

// shortLine is [oneLine], cut after limit characters.
func shortLine(text string, limit int) string {
	const readAhead = 20 // Of a large payload, only so many times the limit is looked at.
	return printable.Short(lineBreaks.ReplaceAllString(text[:min(len(text), readAhead*limit)], " "), limit)
}

// withBreaks is strangers' text with its line breaks, for an element that shows them.
func withBreaks(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i := range lines {
		lines[i] = printable.Line(lines[i])
	}
	return strings.Join(lines, "\n")
}

// address is a URL as a list shows it. A long one loses its middle, since URLs that begin alike differ at the end.
func address(url string) string {
	const head, tail = 60, 60
	shown := []rune(strings.TrimPrefix(url, "https://"))
	if len(shown) > head+tail {
		shown = slices.Concat(shown[:head], []rune("…"), shown[len(shown)-tail:])
	}
	return printable.Line(string(shown))
}

func lastAttempt(log events.Log) *events.Attempt {
	if len(log.WebhookAttempts) == 0 {
		return nil
	}
	return &log.WebhookAttempts[len(log.WebhookAttempts)-1]
}

var failureNames = map[policy.FailureReason]string{
	policy.FailureTimeout: "Timed out", policy.FailureConnection: "Connection failed", policy.FailureDNS: "Host not found",
	policy.FailureTLS: "TLS failed", policy.FailureBlocked: "Address blocked", policy.FailureToken: "No OAuth2 token",
	policy.FailureDenied: "Access denied", policy.FailureUnrouted: "Not routed", policy.FailureRejected: "Rejected by the broker",
}

// answer is an attempt's outcome in a few words.
func answer(a events.Attempt) string {
	switch {
	case a.StatusCode != nil:
		return strings.TrimSpace(fmt.Sprintf("%d %s", *a.StatusCode, printable.Short(a.ReasonPhrase, 200)))
	case a.FailureReason != nil:
		return failureNames[*a.FailureReason]
	case a.IsSuccessful && a.ReasonPhrase != "":
		return printable.Short(a.ReasonPhrase, 200)
	case a.IsSuccessful:
		return "Acknowledged"
	default:
		return "No response"
	}
}

// term is a filter's term whose value is only text, or nothing if value is empty.
func term(fieldAndOperator, value string) string {
	if value == "" {
		return ""
	}
	return fieldAndOperator + " " + sieve.Literal(value) + "," // The space keeps a leading * out of the operator.
}
