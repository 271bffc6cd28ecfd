package app

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// SchemeID returns the id that use cases take for a result of [events.ParseSchemeName], or for *, and checks a right there.
func (a *App) SchemeID(who Caller, name string, need Right) (string, error) {
	if uid, isUID := events.CutUID(name); isUID {
		// Another tenant's uid is refused in the same words as one that nobody has.
		if scheme, ok := a.cfg.Registry.SchemeByUID(uid); ok && (who.SchemeID == events.AllSchemes || who.SchemeID == scheme.ID) {
			name = scheme.ID
		}
	}
	if name == events.AllSchemes && who.SchemeID == events.AllSchemes && need.Operator && need.Across == NobodyAcross {
		name = events.ServerScope
	}
	return name, a.Check(who, name, need)
}

// WebhookID returns the id of the webhook that has a uid, to a caller with the right that the work on it needs.
func (a *App) WebhookID(who Caller, scheme string, need Right, uid string) (uuid.UUID, error) {
	if err := a.Check(who, scheme, need); err != nil {
		return uuid.Nil, err
	}
	hook, ok := a.cfg.Registry.WebhookByUID(scheme, uid)
	if !ok {
		return uuid.Nil, refuse(NotFound, "webhook %.300q does not exist in the scheme %q", events.UIDPrefix+uid, scheme)
	}
	return hook.ID, nil
}

// FindScheme returns the id of the scheme that has a name of any kind, and checks a right there.
// The name is tried as an imported id, an id and a uid, and last in the forms that [App.SchemeID] takes.
// One that two schemes have is a [Conflict], since a guess would give one tenant's events to the other.
func (a *App) FindScheme(who Caller, name string, need Right) (string, error) {
	r := a.cfg.Registry
	reached := func(scheme events.Scheme, ok bool) string {
		if ok && (who.SchemeID == events.AllSchemes || who.SchemeID == scheme.ID) {
			return scheme.ID
		}
		return ""
	}
	ids := [...]string{reached(r.SchemeByImportedID(name)), reached(r.Scheme(name)), reached(r.SchemeByUID(name))}
	id := cmp.Or(ids[:]...)
	if id == "" {
		id = reached(a.findScheme(name))
	}
	if id != "" {
		err := a.Check(who, id, need)
		if other := slices.IndexFunc(ids[:], func(other string) bool { return other != "" && other != id }); err == nil && other >= 0 {
			return "", refuse(Conflict, "%.300q names both the scheme %s and the scheme %s; change the uid or the importedId of one at /api/Scheme", name, id, ids[other])
		}
		return id, err
	}
	// A tenant is refused in the same words whether or not another has the name.
	need.InScheme = need.InScheme && who.SchemeID != events.AllSchemes
	return "", cmp.Or(a.Check(who, name, need), error(refuse(NotFound, "no scheme has the id or uid %.300q", name)))
}

// FindWebhook returns the webhook that has a name as its imported id, its id or its uid, to a caller with the right that the work on it needs.
func (a *App) FindWebhook(who Caller, scheme string, need Right, name string) (events.Webhook, error) {
	if err := a.Check(who, scheme, need); err != nil {
		return events.Webhook{}, err
	}
	r := a.cfg.Registry
	hook, ok := r.WebhookByImportedID(scheme, name)
	if id, err := uuid.Parse(name); !ok && err == nil {
		hook, ok = r.Webhook(scheme, id)
	}
	if !ok {
		hook, ok = r.WebhookByUID(scheme, name)
	}
	if uid, prefixed := events.CutUID(name); !ok && prefixed {
		hook, ok = r.WebhookByUID(scheme, uid)
	}
	if !ok {
		return events.Webhook{}, refuse(NotFound, "no webhook has the id or uid %.300q in the scheme %q", name, scheme)
	}
	return hook.Webhook, nil
}
