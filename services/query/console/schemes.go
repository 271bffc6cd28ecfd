package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

const (
	schemesPerPage = 25
	day            = 24 * time.Hour
)

// schemeList is one way to choose and order the schemes.
type schemeList struct {
	Key, Title string
	// find returns one page of them, and whether another follows.
	find func(*schemesPage, *visit) ([]events.Scheme, bool, error)
}

var schemeLists = []schemeList{
	{"", "All", named("")},
	{"backlog", "Largest backlog", (*schemesPage).byBacklog},
	{"queued", "Queued events", (*schemesPage).byQueue},
	{"busiest", "Busiest", byUsage("", "-deliveries,-events")},
	{"failing", "Most failures", byUsage("failedAttempts>0", "-failedAttempts")},
	{"suspended", "Suspended", named("status==suspended")},
}

// schemesPage is the operator's.
type schemesPage struct {
	Lists     []schemeList
	List      schemeList
	Search    string
	Yesterday bool
	pager
	Rows []schemeRow
	// Error stands in for the figures. Schemes can be found and suspended without the database.
	Error string

	day client.Period
}

type schemeRow struct {
	events.Scheme
	Backlog client.SchemeBacklog
	Queued  int64
	Used    client.Usage
}

func (r schemeRow) InForce() []limit { return limitsInForce(r.Scheme) }

func showSchemes(v *visit) (err error) {
	switch {
	case !v.CanSwitch():
		return v.redirect(root)
	case !v.CanProvision():
		return showSwitch(v)
	}
	p := schemesPage{Lists: schemeLists, Search: v.field("q"), Yesterday: strings.EqualFold(v.field("day"), "yesterday")}
	list := slices.IndexFunc(schemeLists, func(l schemeList) bool { return strings.EqualFold(l.Key, v.field("list")) })
	if p.Number, err = strconv.Atoi(cmp.Or(v.field("page"), "1")); err != nil || list < 0 {
		return errNoPage
	}
	if p.List = schemeLists[list]; p.Search != "" {
		p.List = schemeLists[0]
	}
	start := time.Now().Truncate(day)
	if p.Yesterday {
		start = start.Add(-day)
	}
	p.day = client.Period{Since: start, Until: start.Add(day), Step: day}

	schemes, more, err := p.List.find(&p, v)
	if err != nil {
		return err
	}
	if more {
		p.Next = strconv.Itoa(p.Number + 1)
	}
	_, p.Error = v.outcome(p.addRows(v, schemes))
	return render(v, http.StatusOK, "schemes", "Schemes", p)
}

func (p *schemesPage) query(filters, sorts string) client.Query {
	return client.Query{Filters: filters, Sorts: sorts, Page: p.Number, PageSize: schemesPerPage}
}

func named(filters string) func(*schemesPage, *visit) ([]events.Scheme, bool, error) {
	return func(p *schemesPage, v *visit) ([]events.Scheme, bool, error) {
		search := p.Search
		if uid, isUID := events.CutUID(search); isUID {
			search = uid
		}
		found, err := v.client.ListSchemes(v.ctx, p.query(term("(id|name|uid|importedId)@=*", search)+filters, ""))
		return found.Items, found.Next != nil, err
	}
}

func (p *schemesPage) byBacklog(v *visit) ([]events.Scheme, bool, error) {
	found, err := v.client.ListSchemeBacklogs(v.ctx, p.query("", ""))
	if err != nil {
		return nil, false, err
	}
	return schemesOf(v, found, func(b client.SchemeBacklog) string { return b.SchemeID })
}

func (p *schemesPage) byQueue(v *visit) ([]events.Scheme, bool, error) {
	found, err := v.client.ListEventBacklogs(v.ctx, p.query("", ""))
	if err != nil {
		return nil, false, err
	}
	return schemesOf(v, found, func(b client.EventBacklog) string { return b.SchemeID })
}

func byUsage(filters, sorts string) func(*schemesPage, *visit) ([]events.Scheme, bool, error) {
	return func(p *schemesPage, v *visit) ([]events.Scheme, bool, error) {
		found, err := v.client.ListUsage(v.ctx, p.day, p.query(filters, sorts))
		if err != nil {
			return nil, false, err
		}
		return schemesOf(v, found, func(u client.Usage) string { return u.SchemeID })
	}
}

// schemesOf leaves out those that have been deleted. It asks for each, since a filter would try every id on every scheme.
func schemesOf[Row any](v *visit, page client.Page[Row], id func(Row) string) (schemes []events.Scheme, more bool, _ error) {
	for _, row := range page.Items {
		switch scheme, err := v.client.Scheme(v.ctx, id(row)); {
		case err == nil:
			schemes = append(schemes, scheme)
		case client.StatusOf(err) != http.StatusNotFound:
			return nil, false, err
		}
	}
	return schemes, page.Next != nil, nil
}

// addRows adds them even if it fails to read their figures.
func (p *schemesPage) addRows(v *visit, schemes []events.Scheme) error {
	if len(schemes) == 0 {
		return nil
	}
	ids := make([]string, len(schemes))
	for i, scheme := range schemes {
		p.Rows, ids[i] = append(p.Rows, schemeRow{Scheme: scheme}), sieve.Literal(scheme.ID)
	}
	rowOf := func(id string) *schemeRow {
		return &p.Rows[slices.IndexFunc(p.Rows, func(r schemeRow) bool { return r.ID == id })]
	}
	these := client.Query{Filters: "schemeId==" + strings.Join(ids, "|"), PageSize: len(ids)}
	queues, err := v.client.ListEventBacklogs(v.ctx, these)
	if err != nil {
		return err
	}
	for _, queue := range queues.Items {
		rowOf(queue.SchemeID).Queued = queue.Waiting
	}
	backlogs, err := v.client.ListSchemeBacklogs(v.ctx, these)
	if err != nil {
		return err
	}
	for _, backlog := range backlogs.Items {
		rowOf(backlog.SchemeID).Backlog = backlog
	}
	usage, err := v.client.ListUsage(v.ctx, p.day, these)
	for _, used := range usage.Items {
		rowOf(used.SchemeID).Used = used
	}
	return err
}

// ofOneScheme asks a visitor of all schemes to choose one.
func ofOneScheme(handle handler) handler {
	return func(v *visit) error {
		if v.Across() {
			return v.redirect(root + "schemes")
		}
		return handle(v)
	}
}

func setSchemeStatus(v *visit) error {
	scheme, err := v.client.UpdateScheme(v.ctx, v.Scheme, client.SchemeInput{Status: events.SchemeStatus(v.field("status"))})
	if err != nil {
		return err
	}
	if scheme.Status == events.SchemeSuspended {
		v.tell("good", "%s is suspended. New events are refused, and its deliveries wait.", scheme.ID)
	} else {
		v.tell("good", "%s is active.", scheme.ID)
	}
	return v.redirect(v.returnTo(v.Base() + "/usage"))
}
