package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

// expiryWarning is how long before its certificate expires a webhook's page begins to warn.
const expiryWarning = 30 * 24 * time.Hour

// oauth2Form is the part of a [webhookForm] that holds its OAuth2 client.
type oauth2Form struct{ TokenURL, ClientID, ClientSecret, Scopes, Audience string }

func oauth2FormOf(c *events.OAuth2) oauth2Form {
	c = cmp.Or(c, &events.OAuth2{})
	return oauth2Form{c.TokenURL, c.ClientID, c.ClientSecret, strings.Join(c.Scopes, " "), c.Audience}
}

// Filled is false once the visitor has emptied all but a masked secret.
func (f oauth2Form) Filled() bool {
	return f != oauth2Form{} && f != oauth2Form{ClientSecret: events.Masked}
}

// input is empty for none.
func (f oauth2Form) input() *events.OAuth2 {
	if !f.Filled() {
		return &events.OAuth2{}
	}
	return &events.OAuth2{TokenURL: f.TokenURL, ClientID: f.ClientID, ClientSecret: f.ClientSecret, Scopes: strings.Fields(f.Scopes), Audience: f.Audience}
}

// tlsForm is the part of a [webhookForm] that holds its TLS settings.
type tlsForm struct{ Certificate, Key, CA string }

func tlsFormOf(t *events.TLS) tlsForm {
	t = cmp.Or(t, &events.TLS{})
	return tlsForm{t.Certificate, t.Key, t.CA}
}

// input lets a masked key go with its certificate.
func (f tlsForm) input() *events.TLS {
	if f.Certificate == "" && f.Key == events.Masked {
		f.Key = ""
	}
	return &events.TLS{Certificate: f.Certificate, Key: f.Key, CA: f.CA}
}

// expiry is when a certificate, or the first of several, expires.
type expiry struct {
	Of   string
	Date time.Time
	// Past and Near say how it stands now.
	Past, Near bool
}

func expiriesOf(t *events.TLS, now time.Time) (all []expiry) {
	add := func(of string, date *time.Time) {
		if date != nil {
			all = append(all, expiry{of, *date, date.Before(now), date.Before(now.Add(expiryWarning))})
		}
	}
	if t != nil {
		add("Client certificate", t.CertificateExpiresDate)
		add("Trusted authority", t.CAExpiresDate)
	}
	return all
}
