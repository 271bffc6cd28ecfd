package app

import (
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy/contract"
)

// Contract returns a webhook's delivery contract.
func (a *App) Contract(who Caller, scheme string, id uuid.UUID) (contract.Contract, error) {
	hook, err := a.webhookFor(who, scheme, ReadWebhook, id)
	if err != nil {
		return contract.Contract{}, err
	}
	draft := hook.Draft()
	return a.contractOf(scheme, &draft, hook.PublicKey), nil
}

// PreviewContract returns the contract that a webhook would have. It stores nothing, and checks only the policy and the channels.
func (a *App) PreviewContract(who Caller, scheme string, in WebhookFields) (contract.Contract, error) {
	if err := a.Check(who, scheme, Manage); err != nil {
		return contract.Contract{}, err
	}
	draft, err := a.newDraft(scheme, &in)
	if err != nil {
		return contract.Contract{}, err
	}
	if draft.Channels, err = events.CleanChannels(draft.Channels); err != nil {
		return contract.Contract{}, invalid("channels: %v", err)
	}
	draft.MaxConcurrency = cmp.Or(draft.MaxConcurrency, registry.DefaultMaxConcurrency)
	return a.contractOf(scheme, &draft, ""), nil
}

func (a *App) contractOf(scheme string, d *registry.Draft, publicKey string) contract.Contract {
	var catalogue []contract.EventType
	for _, t := range a.cfg.Registry.EventTypesMatching(d.EventTypes) {
		catalogue = append(catalogue, contract.EventType{
			Name: t.Name, Description: t.Description, Schema: t.Schema, Examples: t.Examples, Deprecated: t.Deprecated,
		})
	}
	return contract.New(contract.Terms{
		Destination: contract.DestinationOf(strings.TrimSpace(d.URL)), OAuth2: d.OAuth2 != nil, ClientCertificate: d.TLS != nil && d.TLS.Certificate != "",
		Policy: d.Policy, EventTypes: d.EventTypes, Channels: d.Channels, Signature: d.Signature, PublicKey: publicKey,
		Ordered: d.Ordered, RateLimit: d.RateLimit, MaxConcurrency: d.MaxConcurrency,
		ContentType: d.ContentType(), Transformed: strings.TrimSpace(d.Transform) != "", Retention: a.retentionOf(scheme), Catalogue: catalogue,
	})
}
