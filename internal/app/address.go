package app

import (
	"net/url"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/guard"
)

// checkAddresses refuses at once a broker or a token endpoint that the guard is sure to refuse when it is dialled.
// It asks no DNS. It leaves alone what the webhook had before, so that one can always be paused or edited,
// and an HTTP URL, which every release has taken.
func (a *App) checkAddresses(in *WebhookFields, before *events.Webhook) error {
	if in.URL != nil && *in.URL != before.URL && events.KindOf(strings.TrimSpace(*in.URL)) != events.KindHTTP {
		if err := a.checkAddress("url", *in.URL); err != nil {
			return err
		}
	}
	if in.OAuth2 != nil && (before.OAuth2 == nil || in.OAuth2.TokenURL != before.OAuth2.TokenURL) {
		return a.checkAddress("oauth2.tokenUrl", in.OAuth2.TokenURL)
	}
	return nil
}

func (a *App) checkAddress(field, text string) error {
	target, _ := url.Parse(strings.TrimSpace(text)) // The registry words what is wrong with one that is no URL.
	if target == nil || a.cfg.Guard == nil {
		return nil
	}
	for _, addr := range guard.Literal(target.Hostname()) {
		if err := a.cfg.Guard.Check(addr); err != nil {
			return invalid("%s: %v", field, err)
		}
	}
	return nil
}
