package query

import (
	"net/http"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/policy/contract"
)

func (s *Service) previewRoutes() []route {
	h := takes(s.previewContract)
	h.out = reflect.TypeFor[contract.Contract]()
	return []route{{
		method: http.MethodPost, path: "/api/Contract", access: managers, handler: h,
		id: "previewContract", summary: "Read the contract that a webhook would have", example: `{"policy": "standard", "ordered": true}`,
		description: "Nothing is stored. No field is required, and only policy, signature and channels are checked.",
	}}
}

func (s *Service) previewContract(c *call, in webhookInput) (jsontext.Value, error) {
	terms, err := s.app.PreviewContract(c.caller, c.scheme, in.fields())
	if err != nil {
		return nil, err
	}
	return terms.JSON()
}
