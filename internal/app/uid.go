package app

import (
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
