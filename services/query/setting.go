package query

import (
	"net/http"

	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

func (s *Service) settingRoutes() []route {
	const path = "/api/Setting/" + registry.RetentionSetting
	return []route{{
		method: http.MethodGet, path: path, access: adminOnly, handler: gives(s.getRetention),
		id: "getRetention", summary: "Read how long ended logs are kept",
	}, {
		method: http.MethodPut, path: path, access: adminOnly, handler: takes(s.setRetention),
		id: "setRetention", summary: "Set how long ended logs are kept", example: `{"value": "30d"}`,
		description: "The value outranks --webhook-log-retention, and needs no restart.",
	}}
}

type setting struct {
	Value string `json:"value" doc:"A duration." example:"30d"`
}

func (s *Service) getRetention(c *call) (setting, error) {
	retention, err := s.app.Retention(c.caller)
	return setting{policy.Duration(retention).String()}, err
}

func (s *Service) setRetention(c *call, in setting) (setting, error) {
	if err := s.app.SetRetention(c.ctx, c.caller, in.Value); err != nil {
		return setting{}, err
	}
	return s.getRetention(c)
}
