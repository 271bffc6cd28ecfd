package contract_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
	"github.com/hookline/hookline/signature"
)

func resolve(t *testing.T, text string) policy.Policy {
	t.Helper()
	var spec policy.Spec
	require.NoError(t, json.Unmarshal([]byte(text), &spec))
	p, err := spec.Resolve(policy.Default())
	require.NoError(t, err)
	return p
}

// published is the contract as an outside program reads it.
func published(t *testing.T, terms contract.Terms) contract.Contract {
	t.Helper()
	data, err := contract.New(terms).JSON()
	require.NoError(t, err)
	var c contract.Contract
	require.NoError(t, json.Unmarshal(data, &c))
	require.Equal(t, contract.New(terms), c)
	return c
}

func TestNumbersAgreeWithDecide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var specs []string
	for _, name := range policy.Presets() {
		specs = append(specs, strconv.Quote(name))
	}
	for range 40 {
		specs = append(specs, fmt.Sprintf(`{"timeout":"2s","schedule":["%ds","%ds","%ds"],"jitter":0.%d,"window":"%ds","outcomes":{"%d":"fail","%d":"acknowledge"}}`,
			1+random.IntN(9), 1+random.IntN(9), 1+random.IntN(9), random.IntN(9), random.IntN(30), 200+random.IntN(9), 400+random.IntN(30)))
	}
	for _, spec := range specs {
		p := resolve(t, spec)
		c := published(t, contract.Terms{Policy: p})
		for status := 200; status <= 599; status++ {
			name, want := strconv.Itoa(status), p.ActionFor(policy.Outcome{StatusCode: status})
			require.Equal(t, want, c.Outcomes.Action(name), "%s on %d", spec, status)
			listed := slices.Contains(c.Acknowledgment.Codes, name) || slices.Contains(c.Acknowledgment.Codes, name[:1]+"xx")
			require.Equal(t, want == policy.Acknowledge, listed && !slices.Contains(c.Acknowledgment.Except, name), "%s on %d", spec, status)
		}
		for _, pace := range []float64{0, random.Float64(), 1} {
			first := time.Unix(1e9, 0)
			h, began, waited := policy.History{Attempts: 1, FirstAttempt: first, Draw: pace}, first, time.Duration(0)
			for ; ; h.Attempts++ {
				ended := began.Add(time.Duration(pace * float64(c.Deadline.Timeout.Std())))
				d := p.Decide(h, policy.Outcome{StatusCode: 500}, ended)
				if d.Exhausted {
					break
				}
				wait, promised := d.Next.Sub(ended), c.Retries.Waits[h.Attempts-1]
				require.True(t, promised.Min.Std() <= wait && wait <= promised.Max.Std(), spec)
				began, waited = d.Next, waited+wait
			}
			require.LessOrEqual(t, h.Attempts, c.Retries.MaxAttempts, spec)
			require.True(t, c.Retries.ShortestTotal.Std() <= waited && waited <= c.Retries.LongestTotal.Std(), spec)
			require.LessOrEqual(t, began.Sub(first), c.Retries.LongestSpan.Std(), spec)
			if pace == 1 && p.Window == 0 {
				require.Equal(t, c.Retries.LongestSpan.Std(), began.Sub(first), spec)
			}
		}
	}
}

func TestSentencesFollowThePolicy(t *testing.T) {
	for spec, sentences := range map[string][]string{
		`"loyale"`: {
			"at most 12 automatic attempts, including the first", "4 hours 18 minutes 13 seconds to 4 hours 44 minutes 48 seconds",
			"| 3 | 15 seconds | up to 29 seconds |", "`Retry-After` is ignored", "Failures never disable", "deadline of 30 seconds", "| 410 | retry |", "| 429 | retry |",
		},
		`"standard"`: {"A single 410 disables", "on a 429 or 503 response", "is disabled when it has been failing for at least 5 days", "survives a crash", "more than 24 hours"},
		`"sns"`:      {"| 4xx | fail |", "| 410 | fail |", "dead letter", "the waits total 1 minute."},
		`"shopify"`:  {"connect limit of 1 second.", "is deleted when it has had 9 failed attempts in a row and it has been failing for at least 4 hours"},
		`"github"`:   {"There is no automatic retry", "| timeout | retry | No retry is scheduled"},

		`{"outcomes":{"202":"retry","409":"acknowledge"},"onExhausted":"discard"}`: {"2xx or 409, other than 202", "a manual retry of it is refused"},
		`{"preset":"sns","retryAfter":{"on":[404]}}`:                               {"`Retry-After` is ignored"},
		`{"schedule":["250ms","1h"],"window":"1m","retryAfter":{"on":[429],"beyondWindow":"clamp"}}`: {
			"room for 2 attempts", "| 2 | 0.25 seconds | none |", "one last attempt is made at the window's end", "window keeps running",
		},
	} {
		page := contract.New(contract.Terms{Policy: resolve(t, spec)}).Markdown()
		for _, sentence := range sentences {
			assert.Contains(t, page, sentence, spec)
		}
		assert.NotContains(t, page, "%!")
	}
}

func TestSentencesFollowTheWebhook(t *testing.T) {
	page := published(t, contract.Terms{
		Policy: policy.Default(), Signature: signature.Ed25519, PublicKey: "whpk_AAAA",
		Ordered: true, RateLimit: 0.5, MaxConcurrency: 64, Retention: 720 * time.Hour,
	}).Markdown()
	for _, sentence := range []string{"`v1a,`", "`whpk_AAAA`", "one at a time", "a second, is 0.5", "has 1 slot:", "kept for 30 days"} {
		assert.Contains(t, page, sentence)
	}
}

func TestTheContractHasTheChosenMediaTypeAndPatterns(t *testing.T) {
	c := published(t, contract.Terms{Policy: policy.Default(), ContentType: "application/cloudevents+json", EventTypes: []string{"*.created", "a.*.b.*"}})
	for _, sentence := range []string{
		"`Content-Type: application/cloudevents+json`", "`Accept: */*`", "RFC 3986",
		"matches `*.created` outside `hookline.*` (a `*` is one part)", "matches `a.*.b.*` (the last `*` is one or more parts",
	} {
		assert.Contains(t, c.Markdown(), sentence)
	}
	document, err := c.OpenAPI()
	require.NoError(t, err)
	assert.Contains(t, string(document), `"application/cloudevents+json": {`)
	assert.NotContains(t, string(document), `"const"`, "a pattern is no event's type")
}

func TestUsersTextStaysInsideCodeSpans(t *testing.T) {
	method, err := signature.Custom(signature.HMAC{Header: "X-Sig", Format: "``<img>{signature}", Content: "\n# {body}"})
	require.NoError(t, err)
	page := published(t, contract.Terms{Policy: policy.Default(), Signature: method, EventTypes: []string{"`<b>", "a\n\n# b", "%s"}}).Markdown()
	for _, span := range []string{"``` ``<img>{signature} ```", "`\"\\n# {body}\"`", "`` `<b> ``", "`\"a\\n\\n# b\"`", "`%s`"} {
		assert.Contains(t, page, span)
	}
	assert.NotContains(t, page, "\n# ")
}

func TestOpenAPIHasAnEntryForEachEventType(t *testing.T) {
	data, err := contract.New(contract.Terms{
		Policy: resolve(t, `"standard"`), Signature: signature.GitHub, EventTypes: []string{"order.*", " refund.created", "order.*", ""},
	}).OpenAPI()
	require.NoError(t, err)
	var document struct {
		OpenAPI  string
		Webhooks map[string]struct {
			Post struct {
				Parameters []struct{ Name string }
				Responses  map[string]struct {
					Action  string `json:"x-hookline-action"`
					Headers map[string]any
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(data, &document))
	assert.Equal(t, "3.1.0", document.OpenAPI)
	require.Len(t, document.Webhooks, 2)
	for _, name := range []string{"order.*", "refund.created"} {
		post := document.Webhooks[name].Post
		assert.Contains(t, post.Parameters, struct{ Name string }{"X-Hub-Signature-256"})
		got := map[string]string{}
		for key, response := range post.Responses {
			got[key] = response.Action + strings.Repeat(" after", len(response.Headers))
		}
		assert.Equal(t, map[string]string{
			"2XX": "acknowledge", "3XX": "retry", "4XX": "retry", "410": "disable", "429": "retry after", "5XX": "retry", "503": "retry after",
		}, got)
	}
}

func ExampleNew() {
	p, _ := policy.Preset("sns")
	c := contract.New(contract.Terms{Policy: p, EventTypes: []string{"order.*"}})
	fmt.Println(c.Retries.Text[0])
	fmt.Println(c.Retries.LongestTotal.Std(), c.Outcomes.Action("404"))
	// Output:
	// Each event gets at most 4 automatic attempts, including the first.
	// 1m0s fail
}
