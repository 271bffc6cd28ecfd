package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

type oauth2Flags struct {
	TokenURL     *string `name:"oauth2-token-url" placeholder:"URL" help:"Where to get an access token for its requests, by client credentials."`
	ClientID     *string `name:"oauth2-client-id" placeholder:"TEXT" help:"The client's id there."`
	ClientSecret *string `name:"oauth2-client-secret" placeholder:"TEXT" help:"The client's secret."`
	Scopes       *string `name:"oauth2-scopes" placeholder:"SCOPE,..." help:"The scopes to ask for."`
	Audience     *string `name:"oauth2-audience" placeholder:"TEXT" help:"The audience to ask for, if the token endpoint wants one."`
}

// oauth2 returns stored, which may be nil, as the flags change it. It returns nil if none is given.
func (f oauth2Flags) oauth2(stored *events.OAuth2) *events.OAuth2 {
	if f == (oauth2Flags{}) {
		return nil
	}
	var c events.OAuth2
	if stored != nil && !isCleared(f.TokenURL) {
		c = *stored
	}
	c.TokenURL, c.Audience = *cmp.Or(f.TokenURL, &c.TokenURL), *cmp.Or(f.Audience, &c.Audience)
	c.ClientID, c.ClientSecret = *cmp.Or(f.ClientID, &c.ClientID), *cmp.Or(f.ClientSecret, &c.ClientSecret)
	if f.Scopes != nil {
		c.Scopes = words(strings.Split(*f.Scopes, ","))
	}
	return &c
}

func isCleared(flag *string) bool { return flag != nil && strings.TrimSpace(*flag) == "" }

type tlsFlags struct {
	Certificate *string `name:"tls-certificate" aliases:"tls-cert" placeholder:"FILE" help:"A client certificate of its own, with its chain, in PEM."`
	Key         *string `name:"tls-key" placeholder:"FILE" help:"That certificate's private key, in PEM."`
	CA          *string `name:"tls-ca" placeholder:"FILE" help:"Authorities that it trusts beside the server's, in PEM."`
}

// tls is as [oauth2Flags.oauth2].
func (f tlsFlags) tls(ctx context.Context, stored *events.TLS) (*events.TLS, error) {
	if f == (tlsFlags{}) {
		return nil, nil //nolint:nilnil // Nothing is to change.
	}
	var settings events.TLS
	if stored != nil {
		if settings.CA = stored.CA; !isCleared(f.Certificate) {
			settings.Certificate, settings.Key = stored.Certificate, stored.Key
		}
	}
	return &settings, cmp.Or(
		readPEM(ctx, "--tls-certificate", f.Certificate, &settings.Certificate),
		readPEM(ctx, "--tls-key", f.Key, &settings.Key),
		readPEM(ctx, "--tls-ca", f.CA, &settings.CA),
	)
}

// readPEM leaves text alone unless the flag is given. It takes PEM in place of a file's name too, which an error would otherwise quote.
func readPEM(ctx context.Context, flag string, value, text *string) error {
	switch {
	case value == nil:
	case isCleared(value) || strings.Contains(*value, "-----BEGIN"):
		*text = *value
	default:
		content, err := readInput(ctx, strings.TrimPrefix(strings.TrimSpace(*value), "@"))
		if err != nil {
			return usagef("%s: %w", flag, err)
		}
		if *text = string(content); !strings.Contains(*text, "-----BEGIN") {
			return usagef("%s: %s is not PEM, which has a line that begins with -----BEGIN", flag, *value)
		}
	}
	return nil
}

func oauth2Text(c *events.OAuth2) string {
	if c == nil {
		return ""
	}
	text := fmt.Sprintf("client %s at %s", c.ClientID, c.TokenURL)
	if len(c.Scopes) > 0 {
		text += "; scopes " + strings.Join(c.Scopes, ",")
	}
	if c.Audience != "" {
		text += "; audience " + c.Audience
	}
	return text
}

func expiryText(date *time.Time) string {
	switch {
	case date == nil:
		return ""
	case date.Before(time.Now()):
		return "EXPIRED " + timeText(*date)
	}
	return "expires " + timeText(*date)
}
