package console

import (
	"html/template"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

// markdown drops raw HTML and unsafe links, which is goldmark's default.
var markdown = goldmark.New(goldmark.WithExtensions(extension.Table))

// terms is a policy as a page shows it.
type terms struct {
	// Preset is empty for a customer.
	Preset     string
	Timeout    policy.Duration
	Retries    []retry
	Exceptions []string
	Loss       string
	Contract   template.HTML
	// Polled stands in for the timeout and the retries, if the receiver fetches its messages. Window is how long those wait.
	Polled bool
	Window policy.Duration
	// Error stands in for the rest, in a form whose policy is not valid.
	Error string
}

// Uncertain says whether any retry may not come.
func (t terms) Uncertain() bool { return t.Retries[len(t.Retries)-1].Perhaps }

func newTerms(c *contract.Contract) (terms, error) {
	var html strings.Builder
	_, body, _ := strings.Cut(c.Markdown(), "\n") // The page has its own title.
	if err := markdown.Convert([]byte(body), &html); err != nil {
		return terms{}, err
	}
	t := terms{
		Preset: c.Policy.Preset, Timeout: c.Policy.Timeout, Retries: timeline(c.Policy), Loss: loss(c.Policy.DisableAfter),
		Contract: template.HTML(html.String()), //nolint:gosec // See markdown.
	}
	if c.Destination == contract.HTTP { // They speak of status codes.
		t.Exceptions = exceptions(c.Policy)
	}
	if c.Destination == contract.Poll {
		if t.Polled, t.Window, t.Retries = true, c.Policy.Window, nil; t.Window == 0 {
			t.Loss = "" // No attempt can fail.
		}
	}
	return t, nil
}

// contract asks the API for one. A customer's names no preset, and none of the operator's subjects.
func (v *visit) contract(request client.Request) (*contract.Contract, error) {
	var c contract.Contract
	if err := v.client.Do(v.ctx, request, &c); err != nil {
		return nil, err
	}
	if v.Portal != nil {
		c.Policy.Preset = ""
		c.Exhaustion.Text = slices.DeleteFunc(c.Exhaustion.Text, func(sentence string) bool { return strings.Contains(sentence, "`hookline.dead.") })
	}
	return &c, nil
}

func (v *visit) contractOf(webhook uuid.UUID) (*contract.Contract, error) {
	return v.contract(client.Request{Path: "/api/Webhook/" + webhook.String() + "/Contract"})
}

func downloadContract(v *visit) error {
	id, err := v.webhookID()
	if err != nil {
		return err
	}
	promised, err := v.contractOf(id)
	if err != nil {
		return err
	}
	if v.field("format") != "openapi" {
		return v.download("contract.md", []byte(promised.Markdown()))
	}
	document, err := promised.OpenAPI()
	if err != nil {
		return err
	}
	return v.download("contract.openapi.json", document)
}
