package console

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// portal is what a link's pages show in place of Hookline's name and look.
type portal struct {
	events.Portal
	ReturnURL string
}

// AccentPath is the address of the style sheet that holds the colour, or empty.
func (p *portal) AccentPath() string {
	if p.AccentColor == "" {
		return ""
	}
	return root + "accent/" + strings.TrimPrefix(p.AccentColor, "#") + "?v=" + staticVersion()
}

// Back names a link to ReturnURL.
func (p *portal) Back() string {
	if p.Name == "" {
		return "Go back"
	}
	return "Back to " + p.Name
}

// allow lets the allowed origins frame the page, and the page load the logo.
func (p *portal) allow(header http.Header) {
	images := "'self'"
	if logo, err := registry.ParsePageURL(p.LogoURL); err == nil {
		origin, _ := registry.OriginOf(logo) // It was checked when it was set.
		images += " " + origin
	}
	header.Set("Content-Security-Policy", contentSecurityPolicy(images, cmp.Or(strings.Join(p.AllowedOrigins, " "), "'none'")))
}

// Product is the name on the page.
func (v *visit) Product() string {
	if v.Portal == nil {
		return "Hookline"
	}
	return cmp.Or(v.Portal.Name, "Webhooks")
}

// ShowsPolicy says whether to show and offer policies and contracts.
func (v *visit) ShowsPolicy() bool { return v.Portal == nil || !v.Portal.HidePolicy }

// color has red, green and blue from 0 to 255.
type color [3]float64

var (
	white, black = color{255, 255, 255}, color{}
	// The backgrounds of base.css on which text has the least contrast.
	lightSunken, darkSunken = color{0xf3, 0xf4, 0xf8}, color{0x1e, 0x22, 0x2e}
)

// minContrast is what WCAG asks of text.
const minContrast = 4.5

func parseColor(digits string) (c color, ok bool) {
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	parts, err := hex.DecodeString(digits)
	if err != nil || len(parts) != len(c) {
		return c, false
	}
	return color{float64(parts[0]), float64(parts[1]), float64(parts[2])}, true
}

func (c color) String() string { return fmt.Sprintf("#%02x%02x%02x", int(c[0]), int(c[1]), int(c[2])) }

func (c color) luminance() (sum float64) {
	for i, weight := range [...]float64{0.2126, 0.7152, 0.0722} {
		if part := c[i] / 255; part <= 0.04045 {
			sum += weight * part / 12.92
		} else {
			sum += weight * math.Pow((part+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func contrast(a, b color) float64 {
	x, y := a.luminance()+0.05, b.luminance()+0.05
	return max(x, y) / min(x, y)
}

// readableOn moves c towards ink until it can be read on background.
func (c color) readableOn(background, ink color) color {
	for contrast(c, background) < minContrast {
		for i := range c {
			c[i] = math.Round(c[i] + (ink[i]-c[i])/20)
		}
	}
	return c
}

// serveAccent gives buttons the company's very colour, and text the nearest one that can be read.
func serveAccent(w http.ResponseWriter, r *http.Request) {
	accent, ok := parseColor(r.PathValue("color"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	label := white
	if contrast(accent, white) < minContrast {
		label = black
	}
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	w.Header().Set("Cache-Control", "max-age=86400")
	fmt.Fprintf(w, ":root { --primary: %s; --on-primary: %s; --accent: light-dark(%s, %s); }\n",
		accent, label, accent.readableOn(lightSunken, black), accent.readableOn(darkSunken, white))
}
