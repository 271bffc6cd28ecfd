package svix

import (
	"cmp"
	"context"
	"net/url"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

type application struct {
	owned
	Name string `json:"name"`
}

func (m *Import) copyApplications(ctx context.Context) error {
	here := newKnown[string]()
	for scheme, err := range m.To.Schemes(ctx, client.Query{}) {
		if err != nil {
			return err
		}
		if scheme.ID == events.DefaultScheme { // Another Hookline has one too, and the two are the same.
			scheme.ImportedID = cmp.Or(scheme.ImportedID, scheme.ID)
		}
		here.add(scheme.ID, scheme.ID, scheme.ImportedID, scheme.UID)
	}
	apps, err := list[application](ctx, m.From, "/app", url.Values{})
	if err != nil {
		return err
	}
	m.Progress(0, len(apps))
	for i, app := range apps {
		scheme, existed := here.byImportedID[app.ID]
		scheme, copyErr := m.copyApplication(ctx, &app, scheme, here)
		if err = m.count(&m.report.Applications, "application "+app.ID, existed, copyErr); copyErr == nil {
			err = m.copyEndpoints(ctx, &app, scheme)
		}
		if err != nil {
			return err
		}
		m.Progress(i+1, len(apps))
	}
	return nil
}

// copyApplication takes the id of its scheme, if it has one, and returns it. A dry run makes none.
func (m *Import) copyApplication(ctx context.Context, app *application, id string, here known[string]) (string, error) {
	in := client.SchemeInput{ImportedID: &app.ID, UID: &app.UID, Name: &app.Name, Metadata: app.metadata()}
	in.Limits.DeliveriesPerSecond = client.ServerDefault[float64]()
	if rate := cmp.Or(app.ThrottleRate, app.RateLimit); rate > 0 {
		in.Limits.DeliveriesPerSecond = client.Own(rate)
	}
	if id == "" {
		if err := here.checkFree(&app.owned); err != nil || m.DryRun {
			return "", err
		}
		scheme, err := m.To.CreateSchemeWith(ctx, in)
		return scheme.ID, err
	}
	if m.DryRun {
		return id, nil
	}
	_, err := m.To.UpdateScheme(ctx, id, in)
	return id, err
}
