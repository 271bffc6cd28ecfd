package contract

import (
	"fmt"
	"strings"

	"github.com/hookline/hookline/policy"
)

// Markdown is the contract as a page for a company's own docs. It needs
// GitHub-style tables, and holds no HTML.
func (c Contract) Markdown() string { return "# " + title + "\n\n" + c.body() }

const title = "Webhook delivery contract"

func (c Contract) body() string {
	var page page
	revision := code(c.Revision)
	if c.Policy.Preset != "" {
		revision += ", based on the " + code(c.Policy.Preset) + " preset"
	}
	_, _ = fmt.Fprintf(&page, "This contract is generated from the policy that the sender runs: revision %s.\n", revision)

	page.section("What you receive", c.Request.Text)
	if len(c.Request.Headers) > 0 {
		page.header("Header", "Value", "Same on every retry")
	}
	for _, h := range c.Request.Headers {
		page.row(code(h.Name), h.Text, map[bool]string{true: "yes", false: "no"}[h.Stable])
	}
	page.section("Acknowledging an event", c.Acknowledgment.Text)
	page.section("Deadline", c.Deadline.Text)

	page.section("Outcomes", c.Outcomes.Text)
	if len(c.Outcomes.Rows) > 0 {
		page.header("Outcome", "Action", "Result")
	}
	for _, row := range c.Outcomes.Rows {
		page.row(label(row.Outcome), string(row.Action), row.Text)
	}

	page.section("Retries", c.Retries.Text)
	if len(c.Retries.Waits) > 0 {
		page.header("Attempt", "Wait before it", "Jitter")
	}
	for i, wait := range c.Policy.Schedule[:len(c.Retries.Waits)] {
		page.row(fmt.Sprint(i+2), spoken(wait), spokenJitter(c.Policy.MaxJitter(i)))
	}

	page.section("When an attempt comes later", c.Pacing.Text)
	page.section("Retry-After", c.RetryAfter.Text)
	page.section("When an event runs out of attempts", c.Exhaustion.Text)
	page.section("When the subscription stops", c.Subscription.Text)
	page.section("Duplicates and order", c.Duplicates.Text)
	page.section("Verifying the signature", c.Signature.Text)
	page.section("History", c.History.Text)
	page.payloads(c.Payloads)
	return page.String()
}

func spokenJitter(d policy.Duration) string {
	if d == 0 {
		return "none"
	}
	return "up to " + spoken(d)
}

type page struct{ strings.Builder }

func (p *page) section(heading string, text Text) {
	if len(text) > 0 {
		fmt.Fprintf(p, "\n## %s\n\n%s", heading, text.list())
	}
}

func (p *page) header(cells ...string) {
	fmt.Fprintln(p)
	p.row(cells...)
	fmt.Fprintf(p, "%s|\n", strings.Repeat("|---", len(cells)))
}

// row does not escape: users' text belongs in sentences, never in a table.
func (p *page) row(cells ...string) { fmt.Fprintf(p, "| %s |\n", strings.Join(cells, " | ")) }

func (t Text) list() string { return "- " + strings.Join(t, "\n- ") + "\n" }
