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
	search := p.Search
	if uid, isUID := events.CutUID(search); isUID {
		search = uid
	}
	found, err := v.client.ListSchemes(v.ctx, client.Query{Filters: term("(id|name|uid)@=*", search), PageSize: 200})
	p.Schemes, p.More = found.Items, found.Next != nil
	return err
}

// withWebhooks serves a token for all schemes, which may not list them. Any other is found by its whole id or uid.
func (p *schemesPage) withWebhooks(v *visit) error {
	found, err := v.client.ListWebhooks(v.ctx, client.Query{Filters: term("schemeId@=*", p.Search), Sorts: "schemeId", PageSize: 1000})
	if name, nameErr := events.ParseSchemeName(p.Search); nameErr == nil {
		_, isUID := events.CutUID(name)
		if named, err := v.client.WithScheme(name).ListWebhooks(v.ctx, client.Query{PageSize: 1}); err == nil && (isUID || len(named.Items) == 0) {
			p.Schemes = []events.Scheme{{ID: name}}
		}
	}
	for _, hook := range found.Items {
		p.Schemes = append(p.Schemes, events.Scheme{ID: hook.SchemeID})
	}
	p.Schemes, p.More = slices.Compact(p.Schemes), found.Next != nil
	return err
}
