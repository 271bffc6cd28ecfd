package registry

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
)

// MaxOAuth2Length is in bytes, for each of a client's id, secret and audience, and for its scopes together.
const MaxOAuth2Length = 4096

// OAuth2Client returns the webhook's, with its secret in the clear, or nil if it has none.
func (w *Webhook) OAuth2Client() *events.OAuth2 {
	return withClientSecret(w.OAuth2, w.secrets.ClientSecret)
}

// withClientSecret returns a copy of a client, which may be nil.
func withClientSecret(client *events.OAuth2, secret string) *events.OAuth2 {
	if client == nil {
		return nil
	}
	changed := *client
	changed.ClientSecret, changed.Scopes = secret, slices.Clone(client.Scopes)
	return &changed
}

// cleanOAuth2 takes a client with nothing in it for none.
func (d *Draft) cleanOAuth2() error {
	given := cmp.Or(d.OAuth2, &events.OAuth2{})
	scopes := strings.Join(given.Scopes, " ")
	c := &events.OAuth2{
		TokenURL: strings.TrimSpace(given.TokenURL), ClientID: strings.TrimSpace(given.ClientID),
		ClientSecret: strings.TrimSpace(given.ClientSecret), Scopes: slices.Collect(strings.FieldsSeq(scopes)), Audience: strings.TrimSpace(given.Audience),
	}
	if d.OAuth2 = c; sameOAuth2(c, nil) {
		d.OAuth2 = nil
		return nil
	}
	if err := checkTokenURL(c.TokenURL); err != nil {
		return err
	}
	switch {
	case c.ClientID == "":
		return invalid("oauth2.clientId: is required")
	case c.ClientSecret == "":
		return invalid("oauth2.clientSecret: is required; in a change, %s keeps the stored one", events.Masked)
	case isMask(c.ClientSecret):
		return invalid("oauth2.clientSecret: is the mask that answers show; give the real one")
	}
	return cmp.Or(checkText("oauth2.clientId", c.ClientID, MaxOAuth2Length), checkText("oauth2.clientSecret", c.ClientSecret, MaxOAuth2Length),
		checkText("oauth2.scopes", scopes, MaxOAuth2Length), checkText("oauth2.audience", c.Audience, MaxOAuth2Length))
}

func checkTokenURL(text string) error {
	const field = "oauth2.tokenUrl"
	if err := checkPassword(field, text); err != nil {
		return err
	}
	endpoint, err := parseURL(field, text, "https://", "http://")
	if err == nil && endpoint.User != nil {
		return invalid("%s: holds credentials; give them as clientId and clientSecret", field)
	}
	return err
}

func sameOAuth2(a, b *events.OAuth2) bool {
	a, b = cmp.Or(a, &events.OAuth2{}), cmp.Or(b, &events.OAuth2{})
	return a.TokenURL == b.TokenURL && a.ClientID == b.ClientID && a.ClientSecret == b.ClientSecret &&
		slices.Equal(a.Scopes, b.Scopes) && a.Audience == b.Audience
}

// clientSecretSpellings are those that a token request holds, and that its answer may echo.
func (w *Webhook) clientSecretSpellings() []string {
	if w.OAuth2 == nil {
		return nil
	}
	escaped := url.QueryEscape(w.secrets.ClientSecret)
	return []string{base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(w.OAuth2.ClientID) + ":" + escaped)), escaped, w.secrets.ClientSecret}
}
