package console

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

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
	// Error stands in for the rest, in a form whose policy is not valid.
	Error string
}

// Uncertain says whether any retry may not come.
func (t terms) Uncertain() bool { return t.Retries[len(t.Retries)-1].Perhaps }

func (v *visit) newTerms(c *contract.Contract) (terms, error) {
	var html strings.Builder
	_, body, _ := strings.Cut(c.Markdown(), "\n") // The page has its own title.
	if err := markdown.Convert(v.plainContract([]byte(body)), &html); err != nil {
		return terms{}, err
	}
	t := terms{
		Timeout: c.Policy.Timeout, Retries: timeline(c.Policy), Loss: loss(c.Policy.DisableAfter),
		Contract: template.HTML(html.String()), //nolint:gosec // See markdown.
	}
	if c.Destination == contract.HTTP { // They speak of status codes.
		t.Exceptions = exceptions(c.Policy)
	}
	if v.Portal == nil {
		t.Preset = c.Policy.Preset
	}
	return t, nil
}

var operatorsClauses = regexp.MustCompile(", based on the `\\w+` preset|, on the sender's NATS subject `[^`]*`")

// plainContract spares a customer the names of presets and subjects.
func (v *visit) plainContract(text []byte) []byte {
	if v.Portal == nil {
		return text
	}
	return operatorsClauses.ReplaceAll(text, nil)
}
