package delivery

import (
	"net/http"
	"strings"

	"github.com/hookline/hookline/events"
)

// quote ends Hookline's own words in the reason phrase of an attempt without a status code.
const quote = "; it said: "

// Quoting returns such a phrase with what a broker said, in a form that [StandardPhrase] can take out again.
func Quoting(own, said string) string { return own + quote + said }

// StandardPhrase returns a reason phrase without the receiver's own words, which can quote the payload.
func StandardPhrase(statusCode int, phrase string) string {
	if statusCode != 0 {
		return http.StatusText(statusCode)
	}
	own, _, _ := strings.Cut(phrase, quote)
	return own
}

// Phrase is an attempt's reason phrase as other facts and mail repeat it. An erasure cannot follow it into a webhook's
// facts and operational events, so for an event with a subject the standard phrase stands in for the receiver's own.
func Phrase(data *events.DeliveryAttempted) string {
	if data.SubjectHash != "" {
		return StandardPhrase(StatusCode(data.Attempt), data.Attempt.ReasonPhrase)
	}
	return data.Attempt.ReasonPhrase
}
