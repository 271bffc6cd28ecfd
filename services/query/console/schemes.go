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

type schemesPage struct {
	Search  string
	Schemes []events.Scheme
	More    bool
}

func showSchemes(v *visit) error {
	if !v.CanSwitch() {
		return v.redirect(root)
	}
	p := schemesPage{Search: v.field("q")}
	find := p.named
	if !v.Me.Admin {
		find = p.withWebhooks
	}
	if err := find(v); err != nil {
		return err
	}
	return render(v, http.StatusOK, "schemes", "Schemes", p)
}

func (p *schemesPage) named(v *visit) error {
	found, err := v.client.ListSchemes(v.ctx, client.Query{Filters: term("(id|name)@=*", p.Search), PageSize: 200})
	p.Schemes, p.More = found.Items, found.Next != nil
	return err
}

// withWebhooks serves a token for all schemes, which may not list them. One without webhooks is found by its whole id.
func (p *schemesPage) withWebhooks(v *visit) error {
	found, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: term("schemeId@=*", p.Search), Sorts: "schemeId", PageSize: 1000})
	if id, idErr := events.ParseSchemeID(p.Search); idErr == nil {
		if named, err := v.client.WithScheme(id).ListWebhooks(v.ctx, client.Query{PageSize: 1}); err == nil && len(named.Items) == 0 {
			p.Schemes = []events.Scheme{{ID: id}}
		}
	}
	for _, hook := range found.Items {
		p.Schemes = append(p.Schemes, events.Scheme{ID: hook.SchemeID})
	}
	p.Schemes, p.More = slices.Compact(p.Schemes), found.Next != nil
	return err
}
