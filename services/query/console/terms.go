package console

import (
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

// markdown drops raw HTML and unsafe links, which is goldmark's default.
var markdown = goldmark.New(goldmark.WithExtensions(extension.Table))

// terms is a policy as a page shows it.
type terms struct {
	Policy   policy.Policy
	Retries  []retry
	Contract template.HTML
	// Error stands in for the rest, in a form whose policy is not valid.
	Error string
}

// retry is one line of the timeline. At leaves out jitter and the time that attempts take.
type retry struct {
	Number   int
	Wait, At policy.Duration
	// Length is the wait's bar, in percent, on a scale on which both seconds and days show.
	Length float64
}

func newTerms(c *contract.Contract) (terms, error) {
	var html strings.Builder
	_, body, _ := strings.Cut(c.Markdown(), "\n") // The page has its own title.
	if err := markdown.Convert([]byte(body), &html); err != nil {
		return terms{}, err
	}
	return terms{Policy: c.Policy, Retries: timeline(c.Policy), Contract: template.HTML(html.String())}, nil //nolint:gosec // See markdown.
}

// timeline lists the retries that the window has room for.
func timeline(p policy.Policy) (retries []retry) {
	var at policy.Duration
	longest := time.Hour
	for i, wait := range p.Schedule {
		if at += wait; p.Window > 0 && at > p.Window {
			break
		}
		retries, longest = append(retries, retry{Number: i + 2, Wait: wait, At: at}), max(longest, wait.Std())
	}
	for i, r := range retries {
		retries[i].Length = math.Ceil(100 * math.Log1p(r.Wait.Std().Seconds()) / math.Log1p(longest.Seconds()))
	}
	return retries
}
