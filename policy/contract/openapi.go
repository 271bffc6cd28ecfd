package contract

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hookline/hookline/policy"
)

type (
	apiDocument struct {
		OpenAPI  string                 `json:"openapi"`
		Info     apiInfo                `json:"info"`
		Webhooks map[string]apiPathItem `json:"webhooks"`
		Contract Contract               `json:"x-hookline-contract"`
	}
	apiInfo struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}
	apiPathItem struct {
		Post apiOperation `json:"post"`
	}
	apiOperation struct {
		Description string                 `json:"description"`
		Deprecated  bool                   `json:"deprecated,omitzero"`
		Parameters  []apiParameter         `json:"parameters"`
		RequestBody apiBody                `json:"requestBody"`
		Responses   map[string]apiResponse `json:"responses"`
	}
	apiParameter struct {
		Name        string    `json:"name,omitempty"`
		In          string    `json:"in,omitempty"`
		Required    bool      `json:"required,omitzero"`
		Description string    `json:"description"`
		Schema      apiSchema `json:"schema"`
	}
	apiBody struct {
		Required bool                `json:"required"`
		Content  map[string]apiMedia `json:"content"`
	}
	apiMedia struct {
		Schema   json.RawMessage       `json:"schema"`
		Examples map[string]apiExample `json:"examples,omitempty"`
	}
	apiExample struct {
		Value json.RawMessage `json:"value"`
	}
	apiSchema struct {
		Type  string `json:"type,omitempty"`
		Const string `json:"const,omitempty"`
	}
	apiResponse struct {
		Description string                  `json:"description"`
		Headers     map[string]apiParameter `json:"headers,omitempty"`
		Action      policy.Action           `json:"x-hookline-action"`
	}
)

var (
	anyPayload  = json.RawMessage(`{"description":"The event's payload, byte for byte as it was published."}`)
	transformed = json.RawMessage(`{"description":"What the webhook's transformation makes of the event."}`)
)

// OpenAPI is the contract as an OpenAPI 3.1 document in JSON, with an entry
// under webhooks for each event type or pattern, and each type of the catalogue
// that they cover. Its description is the Markdown form, and x-hookline-contract is the JSON form.
// OpenAPI describes only HTTP, so another destination has those two and no entries.
func (c Contract) OpenAPI() ([]byte, error) {
	document := apiDocument{
		OpenAPI:  "3.1.0",
		Info:     apiInfo{Title: title, Version: c.Revision, Description: c.body()},
		Webhooks: map[string]apiPathItem{},
		Contract: c,
	}
	if c.Destination != HTTP {
		return indented(document)
	}
	responses, narrowed := c.responses(), ""
	if len(c.Request.Channels) > 0 {
		narrowed = ", if published in one of the channels that the contract names"
	}
	add := func(t EventType) {
		if c.Request.Transformed {
			t.Schema = transformed
		}
		document.Webhooks[t.Name] = apiPathItem{apiOperation{
			Description: strings.TrimLeft(t.Description+"\n\nSent for "+describeType(t.Name)+narrowed+".\n\n"+c.Acknowledgment.Text.list(), "\n"),
			Deprecated:  t.Deprecated,
			Parameters:  c.parameters(t.Name),
			RequestBody: apiBody{Required: true, Content: map[string]apiMedia{c.Request.ContentType: t.media()}},
			Responses:   responses,
		}}
	}
	for _, name := range c.Request.EventTypes {
		add(EventType{Name: name})
	}
	if c.Payloads != nil {
		for _, t := range c.Payloads.EventTypes {
			add(t)
		}
	}
	return indented(document)
}

func (c Contract) parameters(eventType string) []apiParameter {
	headers := slices.Clone(c.Request.Headers)
	if extra := c.Signature.Extra; extra != nil {
		headers = append(headers, Header{Name: extra.Header, Text: "A second signature, of the form " + code(extra.Format) + "."})
	}
	parameters := make([]apiParameter, len(headers))
	for i, h := range headers {
		schema := apiSchema{Type: "string"}
		switch {
		case h.Name == "webhook-timestamp" || h.Name == "hookline-attempt":
			schema.Type = "integer"
		case h.Name == "hookline-event-type" && !strings.Contains(eventType, "*"):
			schema.Const = eventType
		}
		parameters[i] = apiParameter{Name: h.Name, In: "header", Required: true, Description: h.Text, Schema: schema}
	}
	return parameters
}

func (c Contract) responses() map[string]apiResponse {
	responses := map[string]apiResponse{}
	add := func(key string, action policy.Action) {
		response := apiResponse{Description: consequence(c.Policy, action), Action: action}
		if action == policy.Retry && (slices.Contains(c.RetryAfter.On, key) || slices.Contains(c.RetryAfter.On, key[:1]+"xx")) {
			response.Headers = map[string]apiParameter{
				"Retry-After": {Description: c.RetryAfter.Text.list(), Schema: apiSchema{Type: "string"}},
			}
		}
		responses[strings.ToUpper(key)] = response
	}
	for _, row := range c.Outcomes.Rows {
		if isStatus := len(row.Outcome) == len("2xx"); isStatus {
			add(row.Outcome, row.Action)
		}
	}
	for _, key := range c.RetryAfter.On {
		add(key, c.Outcomes.Action(key))
	}
	return responses
}
