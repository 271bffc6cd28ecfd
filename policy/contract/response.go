package contract

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hookline/hookline/policy"
)

// Acknowledgment says which responses end a delivery as a success.
type Acknowledgment struct {
	// Codes holds classes ("2xx") and codes; Except, the codes of those classes
	// that are not accepted.
	Codes   []string              `json:"codes"`
	Except  []string              `json:"except"`
	Meaning policy.Acknowledgment `json:"meaning"`
	Text    Text                  `json:"text"`
}

var meanings = map[policy.Acknowledgment]string{
	policy.Receipt:             "that you received the request. It need not mean that you have stored or processed the event",
	policy.DurableAcceptance:   "that you have stored the event so that it survives a crash on your side. Store it, answer, and process it afterwards",
	policy.CompletedProcessing: "that you have finished processing the event. Answer only when the work is done, and within the deadline",
}

func newAcknowledgment(p policy.Policy) Acknowledgment {
	a := Acknowledgment{Codes: []string{}, Except: []string{}, Meaning: p.Acknowledgment}
	for _, key := range slices.Sorted(maps.Keys(p.Outcomes)) {
		class := key[:1] + "xx"
		accepted, classAccepted := p.Outcomes[key] == policy.Acknowledge, p.Outcomes[class] == policy.Acknowledge
		switch {
		case accepted && (key == class || !classAccepted):
			a.Codes = append(a.Codes, key)
		case !accepted && classAccepted:
			a.Except = append(a.Except, key)
		}
	}
	codes := anyOf(a.Codes)
	if len(a.Except) > 0 {
		codes += ", other than " + anyOf(a.Except)
	}
	a.Text.say("To acknowledge an event, answer with a status of %s. The body of your response makes no difference.", codes)
	a.Text.say("An acknowledgment means %s.", meanings[p.Acknowledgment])
	a.Text.say("An acknowledged event is not retried.")
	return a
}

// Deadline says how long an attempt may take.
type Deadline struct {
	Timeout        Millis `json:"timeoutMs"`
	ConnectTimeout Millis `json:"connectTimeoutMs"`
	ResponseBytes  int    `json:"responseBytes"`
	Text           Text   `json:"text"`
}

func newDeadline(p policy.Policy, oauth2 bool) Deadline {
	d := Deadline{Timeout: millis(p.Timeout), ConnectTimeout: millis(p.ConnectTimeout), ResponseBytes: ResponseBytes}
	d.Text.say("Each attempt has a deadline of %s. The clock starts when the attempt gets its slot, before the DNS lookup and the connection. Time in the sender's queue does not count.", spoken(p.Timeout))
	d.Text.say("Within that deadline, DNS, TCP and TLS together have a connect limit of %s. Missing it counts as a connection failure, not as a timeout.", spoken(p.ConnectTimeout))
	d.Text.say("The deadline covers reading your status line, your headers and the first %d KiB of your body. Once a final status line has arrived it decides, even if the headers or the body then stall or are malformed.", ResponseBytes>>10)
	if oauth2 {
		d.Text.say("If the attempt has to wait for a new access token, that time counts towards its deadline.")
	}
	d.Text.say("A timeout does not prove that you did nothing: you may have processed the event after the sender stopped waiting.")
	return d
}

// Outcomes is the table of actions.
type Outcomes struct {
	Rows []Outcome `json:"rows"`
	Text Text      `json:"text"`
}

// Outcome is one row. A code's row outranks its class's.
type Outcome struct {
	// Outcome is a class such as "4xx", a code, a [policy.FailureReason], or a broker's "stored".
	Outcome string        `json:"outcome"`
	Action  policy.Action `json:"action"`
	Text    string        `json:"text"`
}

// Action returns the action in the row of that name or, for a code without a
// row, in its class's.
func (o Outcomes) Action(outcome string) policy.Action {
	var action policy.Action
	for _, row := range o.Rows {
		if row.Outcome == outcome {
			return row.Action
		}
		if len(outcome) == 3 && row.Outcome == outcome[:1]+"xx" {
			action = row.Action
		}
	}
	return action
}

func (o *Outcomes) add(p policy.Policy, name string, outcome policy.Outcome) {
	action := p.ActionFor(outcome)
	o.Rows = append(o.Rows, Outcome{name, action, consequence(p, action)})
}

func newOutcomes(p policy.Policy, oauth2 bool) Outcomes {
	var o Outcomes
	o.add(p, "connection", policy.Outcome{Failure: policy.FailureConnection})
	o.add(p, "timeout", policy.Outcome{Failure: policy.FailureTimeout})
	if oauth2 {
		o.add(p, "token", policy.Outcome{Failure: policy.FailureToken})
		o.Text.say("A token failure means that your token endpoint gave no access token, whatever its status. No request is made then.")
	}
	for status := 200; status <= 599; status++ {
		name := strconv.Itoa(status)
		if class := name[:1] + "xx"; status%100 == 0 {
			o.Rows = append(o.Rows, Outcome{class, p.Outcomes[class], consequence(p, p.Outcomes[class])})
		}
		if _, listed := p.Outcomes[name]; listed || name == "410" || name == "429" {
			o.add(p, name, policy.Outcome{StatusCode: status})
		}
	}
	o.Text.say("The row for an exact code outranks the row for its class. A final status outside 200 to 599 is treated as a 5xx.")
	o.Text.say("Redirects are never followed.")
	o.Text.say("Connection failures include DNS and TLS errors, a connection that breaks before the response, and an address that the sender is not allowed to reach.")
	return o
}

func consequence(p policy.Policy, action policy.Action) string {
	switch {
	case action == policy.Acknowledge:
		return "The delivery ends as `delivered`."
	case action == policy.Fail:
		return "The delivery ends as `failed`, with no retry."
	case action == policy.Disable:
		return "The delivery ends as `failed`, with no retry, and the webhook is disabled."
	case len(p.Schedule) == 0:
		return "No retry is scheduled, so the delivery ends as `exhausted`."
	default:
		return "The delivery is retried. With no attempt left, it ends as `exhausted`."
	}
}
