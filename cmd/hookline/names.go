package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// webhookName is a webhook's id, or uid: and its uid. In that case it has no UUID until it is resolved.
type webhookName struct {
	identifier
	uid string
}

func (n *webhookName) UnmarshalText(text []byte) error {
	*n = webhookName{}
	if uid, ok := events.CutUID(string(text)); ok {
		n.uid = uid
		return events.CheckUID(uid)
	}
	if err := n.identifier.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, and a uid is written uid:TEXT", err)
	}
	return nil
}

func (n *webhookName) given() bool { return *n != webhookName{} }

func (n *webhookName) resolve(ctx context.Context, api *client.Client) error {
	if n.uid == "" {
		return nil
	}
	hook, err := api.WebhookByUID(ctx, n.uid)
	n.UUID = hook.ID
	return err
}

// schemeName returns a scheme's id, or uid: and its uid, as the API takes them.
func schemeName(text string) (string, error) {
	name, err := events.ParseSchemeName(text)
	if err != nil {
		return "", usageError{err}
	}
	return name, nil
}

// clientAndScheme begins a command on one scheme. A faulty name is reported before any connection is made.
func (r *remote) clientAndScheme(ctx context.Context, text string) (api *client.Client, name string, err error) {
	if name, err = schemeName(text); err == nil {
		api, err = r.client(ctx)
	}
	return api, name, err
}

// ownerFlags are what the owner of a scheme or a webhook knows it by. They are nil unless given.
type ownerFlags struct {
	UID      *string  `name:"uid" placeholder:"TEXT" help:"Your own id for it, in which letter case counts. Commands then take uid:TEXT for its id."`
	Metadata []string `sep:"none" placeholder:"KEY=VALUE" help:"Text that Hookline only keeps. Repeat it for more."`
}

// metadata is nil if the flag was not given, and empty if it was given empty.
func (f ownerFlags) metadata() (map[string]string, error) {
	if f.Metadata == nil {
		return nil, nil
	}
	entries := map[string]string{}
	for _, entry := range words(f.Metadata) {
		key, value, found := strings.Cut(entry, "=")
		if key = strings.TrimSpace(key); !found || key == "" {
			return nil, usagef("--metadata: %.80q is not KEY=VALUE", entry)
		}
		if _, twice := entries[key]; twice {
			return nil, usagef("--metadata: %.80q is given twice", key)
		}
		entries[key] = strings.TrimSpace(value)
	}
	return entries, nil
}

func metadataText(metadata events.Metadata) string {
	entries := metadata.Map()
	pairs := slices.Sorted(maps.Keys(entries))
	for i, key := range pairs {
		pairs[i] += "=" + entries[key]
	}
	return strings.Join(pairs, ", ")
}

// withUID ends a row with its uid, as commands take it. A list of things that have none gains no column.
func withUID(uid *string, cells []string) []string {
	if uid == nil {
		return cells
	}
	return append(cells, events.UIDPrefix+*uid)
}

// channelsFlag reads the values of --channels. It is nil if the flag was not given, and empty if it was given empty.
func channelsFlag(values []string) ([]string, error) {
	if values == nil {
		return nil, nil
	}
	channels, err := events.ParseChannels(events.JoinChannels(values))
	if err != nil {
		return nil, usagef("--channels: %w", err)
	}
	return channels, nil
}
