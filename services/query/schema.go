package query

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
	"github.com/hookline/hookline/signature"
)

const schemaPrefix = "#/components/schemas/"

// newSchemas returns huma's registry, told of the types whose JSON reflection
// cannot see. They belong to public packages, which do not import huma.
func newSchemas() huma.Registry {
	r := huma.NewMapRegistry(schemaPrefix, func(t reflect.Type, hint string) string {
		name := huma.DefaultSchemaNamer(t, hint)
		if t.PkgPath() == reflect.TypeFor[contract.Contract]().PkgPath() && name != "Contract" {
			return "Contract" + name // Its RetryAfter is not the policy's.
		}
		return name
	})
	alias[uuid.UUID, identifier](r)
	alias[jsontext.Value, json.RawMessage](r)
	alias[events.Metadata, map[string]string](r)
	alias[signature.Method, methodSchema](r)
	alias[policy.Jitter, jitterSchema](r)
	alias[policy.Spec, specSchema](r)
	return r
}

func alias[From, To any](r huma.Registry) {
	r.RegisterTypeAlias(reflect.TypeFor[From](), reflect.TypeFor[To]())
}

func schemaOf(r huma.Registry, t reflect.Type) *huma.Schema {
	schema := r.Schema(t, true, "")
	schema.Nullable = false
	return schema
}

// withNull returns a copy of a schema that allows null, or that does not.
func withNull(schema *huma.Schema, allowed bool) *huma.Schema {
	changed := *schema
	changed.Nullable = allowed && schema.Type != ""
	changed.AnyOf = slices.DeleteFunc(slices.Clone(schema.AnyOf), func(choice *huma.Schema) bool { return choice.Type == "null" })
	if allowed && schema.AnyOf != nil {
		changed.AnyOf = append(changed.AnyOf, &huma.Schema{Type: "null"})
	}
	if allowed && schema.Enum != nil {
		changed.Enum = append(slices.Clone(schema.Enum), nil)
	}
	return &changed
}

// enums are the values of the named string types.
var enums = map[reflect.Type][]any{
	reflect.TypeFor[events.Scope]():         {events.ScopeRead, events.ScopePublish, events.ScopeManage, events.ScopeProvision, events.ScopePoll},
	reflect.TypeFor[events.WebhookStatus](): {events.Active, events.Paused, events.Disabled},
	reflect.TypeFor[events.Payloads]():      {events.PayloadsInline, events.PayloadsSealed},
	reflect.TypeFor[events.SchemeStatus]():  {events.SchemeActive, events.SchemeSuspended},
	reflect.TypeFor[events.Trigger]():       {events.Automatic, events.Manual},
	reflect.TypeFor[events.Status](): {
		events.Pending, events.Retrying, events.Delivered, events.Failed, events.Exhausted, events.Skipped, events.Cancelled,
	},
	reflect.TypeFor[*policy.FailureReason](): orNull(policy.FailureReasons()),
	reflect.TypeFor[policy.Action]():         {policy.Acknowledge, policy.Retry, policy.Fail, policy.Disable},
	reflect.TypeFor[policy.BeyondWindow]():   {policy.Exhaust, policy.Clamp},
	reflect.TypeFor[policy.OnExhausted]():    {policy.Retain, policy.DeadLetter, policy.Discard},
	reflect.TypeFor[policy.DisableAction]():  {policy.DisableWebhook, policy.DeleteWebhook},
	reflect.TypeFor[policy.Acknowledgment](): {policy.Receipt, policy.DurableAcceptance, policy.CompletedProcessing},
}

func orNull[T ~string](values []T) (enum []any) {
	for _, value := range values {
		enum = append(enum, value)
	}
	return append(enum, nil)
}

// refineSchemas adds what the structs' tags do not say.
func refineSchemas(r huma.Registry) {
	for name, schema := range r.Map() {
		for _, f := range reflect.VisibleFields(r.TypeFromRef(schemaPrefix + name)) {
			member, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			switch property := schema.Properties[member]; {
			case property == nil:
			case property.Type == huma.TypeArray && f.Type.Kind() == reflect.Slice:
				property.Nullable, property.Items.Enum = false, enums[f.Type.Elem()]
			case f.Type.Kind() == reflect.Map:
				property.AdditionalProperties.(*huma.Schema).Enum = enums[f.Type.Elem()] //nolint:forcetypeassert // So for every map.
			case enums[f.Type] != nil:
				property.Enum = enums[f.Type]
			}
		}
		// In a request, a member may be null just if it may be left out.
		if strings.HasSuffix(name, "Input") {
			for member, property := range schema.Properties {
				schema.Properties[member] = withNull(property, !slices.Contains(schema.Required, member))
			}
		}
	}
	r.Map()["Policy"].Properties["window"].Nullable = true
	r.Map()["PolicyInput"] = partial(r, r.Map()["Policy"])
	for _, field := range [][2]string{
		{"Scheme", "defaultPolicy"}, {"SchemeInput", "limits"}, {"LimitsSettingInput", "value"}, {"PortalSettingInput", "value"},
		{"Webhook", "oauth2"}, {"Webhook", "tls"}, {"CreatedWebhook", "oauth2"}, {"CreatedWebhook", "tls"}, {"WebhookInput", "oauth2"}, {"WebhookInput", "tls"},
	} {
		members := r.Map()[field[0]].Properties // huma lets no reference be null.
		object := members[field[1]]
		members[field[1]] = &huma.Schema{Description: object.Description, AnyOf: []*huma.Schema{{Ref: object.Ref}, {Type: "null"}}}
	}
	r.Map()["Scheme"].Properties["retention"].Nullable = true
	r.Map()["HMAC"].Required = []string{"header"}
	for name, example := range answerExamples() {
		r.Map()[name].Examples = []any{example}
	}
}

// partial returns a copy of an object's schema in which any member may be left out or null, at any depth.
func partial(r huma.Registry, object *huma.Schema) *huma.Schema {
	loose := *object
	loose.Required, loose.Properties = nil, maps.Clone(object.Properties)
	for name, property := range loose.Properties {
		if property.Ref != "" {
			property = partial(r, r.SchemaFromRef(property.Ref))
		}
		loose.Properties[name] = withNull(property, true)
		if entries, isMap := property.AdditionalProperties.(*huma.Schema); isMap {
			loose.Properties[name].AdditionalProperties = withNull(entries, true)
		}
	}
	return &loose
}

// stricter returns a copy of an object's schema that requires more members, and refuses null for those and for others.
func stricter(object *huma.Schema, required, notNull []string) *huma.Schema {
	strict := *object
	strict.Required, strict.Properties = slices.Concat(object.Required, required), maps.Clone(object.Properties)
	for _, name := range slices.Concat(required, notNull) {
		strict.Properties[name] = withNull(object.Properties[name], false)
	}
	return &strict
}

var methodNames = []string{
	signature.Standard.String(), signature.Ed25519.String(), signature.GitHub.String(), signature.Shopify.String(), signature.Stripe.String(), signature.Svix.String(),
}

type methodSchema struct{}

func (methodSchema) Schema(r huma.Registry) *huma.Schema {
	names := &huma.Schema{Type: huma.TypeString}
	for _, name := range methodNames {
		names.Enum = append(names.Enum, name)
	}
	return &huma.Schema{AnyOf: []*huma.Schema{names, schemaOf(r, reflect.TypeFor[signature.HMAC]())}}
}

type jitterSchema struct{}

func (jitterSchema) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{
		Description: "The most that chance adds to a wait: a share of it, or a duration for each.",
		AnyOf:       []*huma.Schema{{Type: huma.TypeNumber}, schemaOf(r, reflect.TypeFor[[]policy.Duration]())},
	}
}

type specSchema struct{}

func (specSchema) Schema(huma.Registry) *huma.Schema {
	presets := &huma.Schema{Type: huma.TypeString}
	for _, name := range policy.Presets() {
		presets.Enum = append(presets.Enum, name)
	}
	return &huma.Schema{AnyOf: []*huma.Schema{presets, {Ref: schemaPrefix + "PolicyInput"}}}
}
