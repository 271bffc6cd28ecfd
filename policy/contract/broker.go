package contract

import (
	"slices"

	"github.com/hookline/hookline/policy"
)

// forBroker rewrites the clauses that speak of HTTP.
func (c *Contract) forBroker(t Terms) {
	p := c.Policy
	c.Request.Method, c.Request.Text = "PUBLISH", nil
	c.Acknowledgment = Acknowledgment{Codes: []string{}, Except: []string{}, Meaning: policy.DurableAcceptance}
	c.Deadline.ResponseBytes, c.Deadline.Text = 0, nil
	c.Outcomes, c.RetryAfter = Outcomes{}, RetryAfter{On: []string{}, Text: Text{}}

	if t.Destination == NATS {
		c.Request.Text.say("Each event is published to the subject in your URL, with the header %s. %s", code("content-type: "+c.Request.ContentType), t.body())
		c.Request.Text.say("Header names are in lower case, except for the webhook's own, which keep the case in which they were given.")
		c.Request.Headers = append(c.Request.Headers, Header{"Nats-Msg-Id", false, "`webhook-id`; for a manual retry, an id of that retry's own."})
		c.Acknowledgment.Text.say("An event is acknowledged when JetStream says that a stream has stored it. A subscriber that merely receives it does not count.")
		c.Duplicates.Text.say("Within its duplicate window, your stream drops an automatic attempt that repeats one which it has stored, and acknowledges it. A manual retry is stored again.")
	} else {
		c.Request.Text.say("Each event is published to the exchange in your URL, with its routing key, as a persistent message with the content type %s. %s", code(c.Request.ContentType), t.body())
		c.Request.Text.say("Its `message_id` is `webhook-id`, and its `type` the event's. Header names are in lower case, except for the webhook's own, which keep the case in which they were given.")
		c.Acknowledgment.Text.say("An event is acknowledged when the broker has routed it to at least one queue, and confirms it. It survives a restart of the broker only in a durable queue.")
	}
	c.Request.describeCertificate(t)
	c.Request.describeEvents()
	c.Acknowledgment.Text.say("An acknowledgment says nothing of your consumers. An acknowledged event is not retried.")

	c.Deadline.Text.say("Each attempt has a deadline of %s, which covers the broker's acknowledgment. The clock starts when the attempt gets its slot. Time in the sender's queue does not count.", spoken(p.Timeout))
	c.Deadline.Text.say("Within that deadline, DNS, TCP, TLS and signing in together have a connect limit of %s. Missing it counts as a connection failure, not as a timeout.", spoken(p.ConnectTimeout))
	c.Deadline.Text.say("After a timeout or a broken connection, the broker may have stored the event all the same.")

	c.Outcomes.add(p, "stored", policy.Outcome{Acknowledged: true})
	for _, reason := range []policy.FailureReason{policy.FailureConnection, policy.FailureTimeout, policy.FailureDenied, policy.FailureUnrouted, policy.FailureRejected} {
		c.Outcomes.add(p, string(reason), policy.Outcome{Failure: reason})
	}
	c.Outcomes.Text.say("`denied` means that the broker refused the credentials or their right to publish, `unrouted` that no stream or queue takes the message, and `rejected` that the broker would not store it, as when it is full.")
	c.Outcomes.Text.say("Connection failures include DNS and TLS errors, a connection that breaks before the acknowledgment, and an address that the sender is not allowed to reach.")
	c.Retries = newRetries(p, "the delays of the next section")
	c.Subscription = newSubscription(p, c.Outcomes)

	if !t.Ordered {
		c.Duplicates.Text[slices.Index(c.Duplicates.Text, unordered)] = "Order is not guaranteed: attempts can overlap, and a retry can be stored after newer events."
	}
	c.Signature = newSignature(t, "message")
	c.History = newHistory(t, "time, duration and outcome")
}
