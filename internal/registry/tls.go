package registry

import (
	"cmp"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

// Limits on a webhook's TLS settings.
const (
	// MaxPEMLength is in bytes, for each of the certificate with its chain, the key and the authorities.
	MaxPEMLength = 32 << 10
	// MaxRSABits bounds the time that each handshake takes from all other deliveries.
	MaxRSABits = 8192
	// maxKeyBytes holds an RSA key of that size. Reading a longer one is itself slow.
	maxKeyBytes = 5000
)

// ClientTLS is a webhook's own TLS settings, ready for use.
type ClientTLS struct {
	// Certificate is nil if the webhook has only authorities.
	Certificate *tls.Certificate
	Authorities []*x509.Certificate
}

// ClientTLS returns nil if the webhook has no TLS settings. Each call parses them anew.
func (w *Webhook) ClientTLS() (*ClientTLS, error) {
	if w.TLS == nil {
		return nil, nil //nolint:nilnil // The server's settings apply.
	}
	return parseTLS(withKey(w.TLS, w.secrets.TLSKey))
}

// withKey returns a copy of settings, which may be nil. Only those with a certificate have a key.
func withKey(settings *events.TLS, key string) *events.TLS {
	if settings == nil {
		return nil
	}
	changed := *settings
	if changed.Key != "" {
		changed.Key = key
	}
	return &changed
}

// cleanTLS takes settings with nothing in them for none.
func (d *Draft) cleanTLS() error {
	given := cmp.Or(d.TLS, &events.TLS{})
	d.TLS = &events.TLS{Certificate: strings.TrimSpace(given.Certificate), Key: strings.TrimSpace(given.Key), CA: strings.TrimSpace(given.CA)}
	switch t := d.TLS; {
	case sameTLS(t, nil):
		d.TLS = nil
		return nil
	case isMask(t.Key):
		return invalid("tls.key: is the mask that answers show; give the real one")
	case t.Certificate == "" && t.Key != "":
		return invalid("tls.certificate: is required with a key")
	}
	_, err := parseTLS(d.TLS)
	return err
}

// parseTLS sets the dates of t, and writes its PEM anew: facts show the certificates, and the text around those could be anything.
func parseTLS(t *events.TLS) (parsed *ClientTLS, err error) {
	parsed = &ClientTLS{}
	if t.CA != "" {
		if parsed.Authorities, err = readCertificates("tls.ca", &t.CA); err != nil {
			return nil, err
		}
		t.CAExpiresDate = firstExpiry(parsed.Authorities)
	}
	if t.Certificate == "" {
		return parsed, nil
	}
	chain, err := readCertificates("tls.certificate", &t.Certificate)
	if err != nil {
		return nil, err
	}
	if key, isRSA := chain[0].PublicKey.(*rsa.PublicKey); isRSA && key.N.BitLen() > MaxRSABits {
		return nil, invalid("tls.certificate: its RSA key has %d bits; the limit is %d", key.N.BitLen(), MaxRSABits)
	}
	if t.Key, err = readKey(t.Key); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(t.Certificate), []byte(t.Key))
	if err != nil {
		return nil, invalid("tls.key: is not the key of the first certificate in tls.certificate: %s", strings.TrimPrefix(err.Error(), "tls: "))
	}
	parsed.Certificate, t.CertificateExpiresDate = &pair, firstExpiry(chain)
	return parsed, nil
}

// readCertificates leaves nothing but them in text.
func readCertificates(field string, text *string) (all []*x509.Certificate, _ error) {
	blocks, err := readPEM(field, *text)
	if err != nil {
		return nil, err
	}
	var tidy strings.Builder
	for i, block := range blocks {
		if isKey(block) {
			return nil, invalid("%s: holds a private key, and answers show this field; give the key only as tls.key", field)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, invalid("%s: its PEM block %d is not a certificate: %.100v", field, i+1, err)
		}
		all = append(all, certificate)
		tidy.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes}))
	}
	*text = tidy.String()
	return all, nil
}

// readKey returns the private key in text, which may hold certificates and parameters too.
func readKey(text string) (string, error) {
	if text == "" {
		return "", invalid("tls.key: is required with a certificate; in a change, %s keeps the stored one", events.Masked)
	}
	blocks, err := readPEM("tls.key", text)
	if err != nil {
		return "", err
	}
	switch at := slices.IndexFunc(blocks, isKey); {
	case at < 0:
		return "", invalid("tls.key: holds no private key")
	case strings.HasPrefix(blocks[at].Type, "ENCRYPTED") || blocks[at].Headers["DEK-Info"] != "":
		return "", invalid("tls.key: is encrypted with a passphrase; decrypt it with: openssl pkey -in FILE")
	case len(blocks[at].Bytes) > maxKeyBytes:
		return "", invalid("tls.key: is longer than an RSA key of %d bits, which is the limit", MaxRSABits)
	default:
		return string(pem.EncodeToMemory(blocks[at])), nil
	}
}

func isKey(block *pem.Block) bool { return strings.HasSuffix(block.Type, "PRIVATE KEY") }

// readPEM takes lines that are indented too. Unlike [pem.Decode], it does not pass over a damaged block.
func readPEM(field, text string) (blocks []*pem.Block, _ error) {
	if err := checkText(field, text, MaxPEMLength); err != nil {
		return nil, err
	}
	var tidy []byte
	for line := range strings.Lines(strings.ReplaceAll(text, "\uFEFF", "")) {
		tidy = append(append(tidy, strings.TrimSpace(line)...), '\n')
	}
	for block, rest := pem.Decode(tidy); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	switch begun := strings.Count(text, "-----BEGIN"); {
	case begun == 0:
		return nil, invalid("%s: is not PEM; give the text of the file, from its -----BEGIN line to its -----END line", field)
	case len(blocks) < begun:
		return nil, invalid("%s: is not valid PEM: a block is cut short or damaged, or has lost its line breaks", field)
	}
	return blocks, nil
}

func firstExpiry(all []*x509.Certificate) *time.Time {
	return new(slices.MinFunc(all, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter.UTC())
}

func sameTLS(a, b *events.TLS) bool {
	a, b = cmp.Or(a, &events.TLS{}), cmp.Or(b, &events.TLS{})
	return a.Certificate == b.Certificate && a.Key == b.Key && a.CA == b.CA
}
