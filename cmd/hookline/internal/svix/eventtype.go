package svix

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
)

type eventType struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Archived    bool   `json:"archived"`
	Deprecated  bool   `json:"deprecated"`
	// Schemas has one for each version.
	Schemas      map[string]json.RawMessage `json:"schemas"`
	GroupName    string                     `json:"groupName"`
	FeatureFlag  string                     `json:"featureFlag"`
	FeatureFlags []string                   `json:"featureFlags"`
}

func (m *Import) copyEventTypes(ctx context.Context) error {
	here := map[string]bool{}
	for t, err := range m.To.EventTypes(ctx, client.Query{}) {
		if err != nil {
			return err
		}
		here[t.Name] = true
	}
	types, err := list[eventType](ctx, m.From, "/event-type", url.Values{"with_content": {"true"}, "include_archived": {"true"}})
	if err != nil {
		return err
	}
	for _, t := range types {
		thing := "event type " + t.Name
		if err := m.count(&m.report.EventTypes, thing, here[t.Name], m.copyEventType(ctx, thing, &t, here[t.Name])); err != nil {
			return err
		}
	}
	return nil
}

func (m *Import) copyEventType(ctx context.Context, thing string, t *eventType, exists bool) (err error) {
	if err := events.CheckEventType(t.Name); err != nil {
		return unfitError(err.Error())
	}
	if t.FeatureFlag != "" || len(t.FeatureFlags) > 0 {
		m.warn(thing, "loses its feature flags, so every customer sees it")
	}
	if t.GroupName != "" {
		m.warn(thing, "loses its group")
	}
	in := client.EventTypeInput{Name: t.Name, Description: &t.Description, Schema: m.newestSchema(thing, t), Deprecated: &t.Deprecated, Archived: &t.Archived}
	switch {
	case m.DryRun:
	case exists:
		_, err = m.To.UpdateEventType(ctx, t.Name, in)
	default:
		_, err = m.To.CreateEventType(ctx, in)
	}
	return err
}

// newestSchema returns null where there is none that Hookline takes.
func (m *Import) newestSchema(thing string, t *eventType) json.RawMessage {
	none := json.RawMessage("null")
	if len(t.Schemas) == 0 {
		return none
	}
	// Versions are numbers, so a longer one is later.
	version := slices.MaxFunc(slices.Collect(maps.Keys(t.Schemas)), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	if len(t.Schemas) > 1 {
		m.warn(thing, "keeps only version %s of its %d schemas", version, len(t.Schemas))
	}
	draft := catalog.Draft{Schema: t.Schemas[version]}
	if err := draft.Clean(catalog.Draft{}); err != nil {
		m.warn(thing, "loses its %v", err)
		return none
	}
	return t.Schemas[version]
}
