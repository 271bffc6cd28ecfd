package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/hookline/hookline/events"
)

// PortalSetting names the portal's brand, and the sites that may hold it.
const PortalSetting = "Portal"

// Limits on the portal. Lengths are in bytes.
const (
	MaxPortalName = 100
	MaxPageURL    = 2000
	// MaxOriginBytes keeps the header that lists the origins within what proxies take.
	MaxOriginBytes = 2000
)

var (
	hexColor = regexp.MustCompile(`^#?([0-9a-f]{3}|[0-9a-f]{6})$`)
	// policyHost is a host that a content security policy can name.
	policyHost = regexp.MustCompile(`^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*$`)
)

// Portal returns the setting, whose slice must not be changed.
func (r *Registry) Portal() events.Portal {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.portal
}

// putPortal takes the stored setting, which SetPortal wrote.
func (r *Registry) putPortal(stored *string) {
	r.portal = events.Portal{}
	if stored != nil {
		_ = json.Unmarshal([]byte(*stored), &r.portal)
	}
}

// SetPortal replaces the setting whole.
func (r *Registry) SetPortal(ctx context.Context, actor string, p events.Portal) error {
	p.Name = strings.TrimSpace(p.Name)
	err := cmp.Or(checkText("value.name", p.Name, MaxPortalName), cleanLogo(&p.LogoURL), cleanColor(&p.AccentColor),
		cleanOrigins(&p.AllowedOrigins), cleanPublicURL(&p.PublicURL))
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	value := string(encoded)
	return r.change(ctx, settingKind+"."+PortalSetting, func(e *entry) error {
		e.Setting = &value
		e.note(actor, events.ServerScope, PortalSetting, &events.SettingChanged{Name: PortalSetting, Value: value})
		return nil
	})
}

// ParsePageURL reads an address that a browser is given. An error does not quote it, since its query may hold a secret.
func ParsePageURL(text string) (*url.URL, error) {
	if len(text) > MaxPageURL {
		return nil, fmt.Errorf("has %d bytes; the limit is %d", len(text), MaxPageURL)
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return nil, errors.New("must be a URL that starts with https:// or http://")
	case u.User != nil:
		return nil, errors.New("must hold no user name or password")
	}
	return u, nil
}

// OriginOf writes a page's origin as browsers do.
func OriginOf(u *url.URL) (string, error) {
	host, err := idna.ToASCII(strings.ToLower(u.Hostname()))
	if err != nil || !policyHost.MatchString(host) {
		return "", errors.New("must have a host name or an IPv4 address")
	}
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		host += ":" + port
	}
	return u.Scheme + "://" + host, nil
}

func parseOrigin(text string) (string, error) {
	u, err := ParsePageURL(strings.TrimSpace(text))
	if err != nil {
		return "", err
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must end after the host and port, like https://app.example.com")
	}
	return OriginOf(u)
}

func cleanLogo(logo *string) error {
	if *logo = strings.TrimSpace(*logo); *logo == "" {
		return nil
	}
	u, err := ParsePageURL(*logo)
	if err == nil {
		_, err = OriginOf(u)
	}
	if err != nil {
		return invalid("value.logoUrl: %v", err)
	}
	return nil
}

func cleanColor(color *string) error {
	if *color = strings.TrimSpace(*color); *color == "" {
		return nil
	}
	digits := hexColor.FindStringSubmatch(strings.ToLower(*color))
	if digits == nil {
		return invalid("value.accentColor: %.40q is not a colour; write it like #0a7d55", *color)
	}
	*color = "#" + digits[1]
	return nil
}

func cleanOrigins(given *[]string) error {
	origins, size := []string{}, 0
	for i, text := range *given {
		origin, err := parseOrigin(text)
		if err != nil {
			return invalid("value.allowedOrigins[%d]: %v", i, err)
		}
		if !slices.Contains(origins, origin) {
			origins, size = append(origins, origin), size+len(origin)
		}
		if size > MaxOriginBytes {
			return invalid("value.allowedOrigins: have over %d bytes in all, which is the limit; https://*.example.com covers many", MaxOriginBytes)
		}
	}
	*given = origins
	return nil
}

func cleanPublicURL(public *string) (err error) {
	if *public = strings.TrimSpace(*public); *public == "" {
		return nil
	}
	if *public, err = parseOrigin(*public); err != nil {
		return invalid("value.publicUrl: %v", err)
	}
	if strings.Contains(*public, "*") {
		return invalid("value.publicUrl: must name one host")
	}
	return nil
}
