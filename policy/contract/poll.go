package contract

import (
	"strings"

	"github.com/hookline/hookline/policy"
)

// forPolling rewrites the clauses for a receiver that fetches its messages.
func (c *Contract) forPolling(t Terms) {
	p := c.Policy
	r := &c.Request
	r.Method, r.Headers, r.Text = "GET", []Header{}, nil
	r.Text.say("Nothing is sent to you. Fetch your messages with `GET /api/Webhook/{id}/Poll`, and a token that has the scope `poll`. With `wait=30s`, the call waits that long for a message.")
	r.Text.say("The answer has `messages`, oldest first, and a `cursor`. Each message has an `id`, its event's `eventId` and `eventType`, and in `data` its body, as a string. %s", t.body())
	r.describeEvents()

	c.Acknowledgment = Acknowledgment{Codes: []string{}, Except: []string{}, Meaning: p.Acknowledgment}
	a := &c.Acknowledgment.Text
	a.say("To acknowledge an answer's messages, give its `cursor` with your next call. Their deliveries then end as `delivered`. Until then, every call returns them again.")
	a.say("An acknowledgment means %s.", pollMeanings[p.Acknowledgment])
	a.say("A cursor that is old or given twice acknowledges nothing new. One that is damaged, or another webhook's, is refused.")

	c.Deadline, c.Outcomes, c.RetryAfter = Deadline{Text: Text{}}, Outcomes{Rows: []Outcome{}, Text: Text{}}, RetryAfter{On: []string{}, Text: Text{}}
	c.Retries = Retries{MaxAttempts: 1, Waits: []Wait{}, Window: millis(p.Window), Text: Text{}}
	c.Pacing = Pacing{}
	c.Pacing.Text.say("You set the pace: no rate limit applies. While the webhook is paused or its scheme is suspended, calls return no messages, and those are kept.")
	c.describeExpiry()

	c.Duplicates = Duplicates{AtLeastOnce: true, IdempotencyKey: "id", Ordered: true}
	d := &c.Duplicates.Text
	d.say("Delivery is at least once, so expect duplicates: after a crash on either side, or if two of your processes poll at once. Use `id` to recognise one.")
	d.say("Messages come in the order in which their events were accepted. One that is sent again by hand keeps its `id`, and joins the end of the queue.")

	c.Signature = Signature{Method: t.Signature}
	c.Signature.Text.say("Messages are not signed. You fetch them from the sender yourself, so do that over HTTPS.")
	c.History = newHistory(t, "time, which is that of your acknowledgment")
	for i, sentence := range c.History.Text {
		c.History.Text[i] = withMessageID.Replace(sentence)
	}
}

// describeExpiry says what becomes of a message that nobody acknowledges, which is the only way for one to fail.
func (c *Contract) describeExpiry() {
	p := c.Policy
	timeout := policy.Outcome{Failure: policy.FailureTimeout}
	if p.Window == 0 {
		c.Deadline.Text.say("There is none. A message waits until you acknowledge it, however long that takes.")
		c.Exhaustion.Text = Text{}
		p.DisableAfter = policy.DisableAfter{}
	} else {
		c.Deadline.Timeout = millis(p.Window)
		c.Deadline.Text.say("Acknowledge each message within %s of its event, or of the webhook's last change if that is later. Otherwise it expires, which counts as a timeout and a failed attempt.", spoken(p.Window))
		p.Schedule = nil
		c.Outcomes.add(p, "timeout", timeout)
		c.Outcomes.Text.say("A message that has expired is not returned any more.")
		for i, sentence := range c.Exhaustion.Text {
			c.Exhaustion.Text[i] = withMessageID.Replace(sentence)
		}
	}
	c.Subscription = newSubscription(p, c.Outcomes)
}

var withMessageID = strings.NewReplacer("`webhook-id`", "`id`")

var pollMeanings = map[policy.Acknowledgment]string{
	policy.Receipt:             "that you received the messages. It need not mean that you have stored or processed them",
	policy.DurableAcceptance:   "that you have stored the messages so that they survive a crash on your side",
	policy.CompletedProcessing: "that you have finished processing the messages",
}
