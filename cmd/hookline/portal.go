package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

type portalCmd struct {
	Link     portalLinkCmd     `cmd:"" help:"Make a link to a scheme's portal, and print it this once."`
	Settings portalSettingsCmd `cmd:"" aliases:"set,show" help:"Show or change the portal's brand, and the sites that may hold it."`
}

func (*portalCmd) Help() string {
	return `Examples:

  hookline portal settings --name Example --allowed-origins https://app.example.com
  hookline portal link --scheme acme`
}

type portalLinkCmd struct {
	Scopes    []string         `aliases:"scope" placeholder:"SCOPE" help:"Any of read, publish and manage. The default is read,manage."`
	ExpiresIn *policy.Duration `aliases:"expires" placeholder:"DURATION" help:"How long it works. The default is 1h."`
	ReturnURL string           `name:"return-url" placeholder:"URL" help:"Where it leads once it has ended."`
	remote
}

func (*portalLinkCmd) Help() string {
	return `Examples:

  hookline portal link --scheme acme
  hookline portal link --scheme acme --scopes read --expires-in 7d --return-url https://app.example.com/settings`
}

func (c *portalLinkCmd) Run(ctx context.Context) error {
	in := client.PortalLinkInput{ExpiresIn: orZero(c.ExpiresIn), ReturnURL: c.ReturnURL}
	if c.ExpiresIn != nil && in.ExpiresIn == 0 {
		return usagef("--expires-in: every link expires, so give a duration above zero")
	}
	for _, scope := range words(c.Scopes) {
		in.Scopes = append(in.Scopes, events.Scope(scope))
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	link, err := api.CreatePortalLink(ctx, in)
	if err != nil {
		return err
	}
	if !c.JSON {
		note("Made link %s. Whoever has it can open the portal until %s:", link.ID, timeText(link.ExpiresDate))
	}
	return report(c.JSON, link, "%s", link.URL)
}

type portalFlags struct {
	Name           *string `help:"The company's name."`
	LogoURL        *string `name:"logo-url" placeholder:"URL" help:"Its logo."`
	AccentColor    *string `placeholder:"#RRGGBB" help:"Its colour, for links and buttons."`
	AllowedOrigins *string `placeholder:"ORIGIN,..." help:"The sites that may frame the portal, and call the API from a browser."`
	HidePolicy     *bool   `negatable:"" help:"Leave policies and contracts out of the portal."`
	PublicURL      *string `name:"public-url" placeholder:"URL" help:"The origin at which customers reach Hookline."`
}

func (f *portalFlags) applyTo(p events.Portal) events.Portal {
	p.Name, p.LogoURL, p.AccentColor = *cmp.Or(f.Name, &p.Name), *cmp.Or(f.LogoURL, &p.LogoURL), *cmp.Or(f.AccentColor, &p.AccentColor)
	p.HidePolicy, p.PublicURL = *cmp.Or(f.HidePolicy, &p.HidePolicy), *cmp.Or(f.PublicURL, &p.PublicURL)
	if f.AllowedOrigins != nil {
		p.AllowedOrigins = strings.Fields(strings.ReplaceAll(*f.AllowedOrigins, ",", " "))
	}
	return p
}

type portalSettingsCmd struct {
	portalFlags
	remote
}

func (*portalSettingsCmd) Help() string {
	return `This is the setting Portal, which needs the admin token. Only the flags given change, and without any it is shown.
An empty value clears one.

Examples:

  hookline portal settings
  hookline portal settings --name Example --accent-color '#0a7d55' --allowed-origins https://app.example.com
  hookline portal settings --hide-policy`
}

func (c *portalSettingsCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	p, err := api.Portal(ctx)
	if err == nil && c.portalFlags != (portalFlags{}) {
		p, err = api.SetPortal(ctx, c.applyTo(p))
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(p)
	}
	return printFields("Name", cmp.Or(p.Name, "none"), "Logo", cmp.Or(p.LogoURL, "none"), "Accent colour", cmp.Or(p.AccentColor, "none"),
		"Allowed origins", cmp.Or(strings.Join(p.AllowedOrigins, ", "), "none"), "Hide policy", strconv.FormatBool(p.HidePolicy),
		"Public URL", cmp.Or(p.PublicURL, "the one that a link is asked for at"))
}
