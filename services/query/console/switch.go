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

// switchPage is what stands in for [schemesPage] with a token that may not list the schemes. It also asks whose a new webhook is.
type switchPage struct {
	Search  string
	Schemes []events.Scheme
	More    bool
	// Adding makes the rows lead to the form of a new webhook.
	Adding bool
}

func showSwitch(v *visit) error { return v.offerSchemes("Switch scheme", switchPage{}) }

func chooseSchemeForWebhook(v *visit) error {
	return v.offerSchemes("Add a webhook to which scheme?", switchPage{Adding: true})
}

func (v *visit) offerSchemes(title string, p switchPage) (err error) {
	p.Search = v.field("q")
	if v.CanProvision() {
		p.Schemes, p.More, err = named("")(&schemesPage{Search: p.Search}, v)
	} else {
		p.Schemes, p.More, err = v.schemesWithWebhooks(p.Search)
	}
	if err != nil {
		return err
	}
	return render(v, http.StatusOK, "switch", title, p)
}

// schemesWithWebhooks knows only their ids. Any other scheme is found by its whole id or uid.
func (v *visit) schemesWithWebhooks(search string) (schemes []events.Scheme, more bool, _ error) {
	found, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: term("schemeId@=*", search), Sorts: "schemeId", PageSize: 1000})
	if err != nil {
		return nil, false, err
	}
	if name, err := events.ParseSchemeName(search); err == nil {
		_, isUID := events.CutUID(name)
		if named, err := v.client.WithScheme(name).ListWebhooks(v.ctx, client.Query{PageSize: 1}); err == nil && (isUID || len(named.Items) == 0) {
			schemes = append(schemes, events.Scheme{ID: name})
		}
	}
	for _, hook := range found.Items {
		schemes = append(schemes, events.Scheme{ID: hook.SchemeID})
	}
	return slices.CompactFunc(schemes, func(a, b events.Scheme) bool { return a.ID == b.ID }), found.Next != nil, nil
}
