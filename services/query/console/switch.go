package console

import (
	"net/http"
	"slices"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// goHome opens the token's own scheme, or all of them, unless the admin has only one.
func goHome(v *visit) error {
	if v.Me.Admin {
		found, err := v.client.ListSchemes(v.ctx, client.Query{PageSize: 1})
		if err != nil {
			return err
		}
		if found.Next == nil {
			v.Scheme = events.DefaultScheme
		}
	}
	return v.redirect(v.Base() + "/")
}

// switchPage is what stands in for [schemesPage] with a token that may not list the schemes.
type switchPage struct {
	Search  string
	Schemes []string
	More    bool
}

// showSwitch offers the schemes that have webhooks. Any other is found by its whole id or uid.
func showSwitch(v *visit) error {
	p := switchPage{Search: v.field("q")}
	found, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: term("schemeId@=*", p.Search), Sorts: "schemeId", PageSize: 1000})
	if err != nil {
		return err
	}
	if name, err := events.ParseSchemeName(p.Search); err == nil {
		_, isUID := events.CutUID(name)
		if named, err := v.client.WithScheme(name).ListWebhooks(v.ctx, client.Query{PageSize: 1}); err == nil && (isUID || len(named.Items) == 0) {
			p.Schemes = []string{name}
		}
	}
	for _, hook := range found.Items {
		p.Schemes = append(p.Schemes, hook.SchemeID)
	}
	p.Schemes, p.More = slices.Compact(p.Schemes), found.Next != nil
	return render(v, http.StatusOK, "switch", "Schemes", p)
}
