package svix

import (
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

func (s *surface) applicationOperations() {
	const one = "/app/{app}"
	serve(s, operation{method: http.MethodGet, path: "/app", need: app.Provision}, s.listApplications)
	serve(s, operation{method: http.MethodPost, path: "/app", need: app.Provision, status: http.StatusCreated}, s.createApplication)
	serve(s, operation{method: http.MethodGet, path: one, need: app.SignedIn}, s.getApplication)
	serve(s, operation{method: http.MethodPut, path: one, need: app.Provision}, s.putApplication)
	serve(s, operation{method: http.MethodPatch, path: one, need: app.Provision}, s.patchApplication)
	serve(s, operation{method: http.MethodDelete, path: one, need: app.Provision, status: http.StatusNoContent}, s.deleteApplication)
}

// Rate is a limit in requests a second, under its older name and its newer.
type Rate struct {
	RateLimit    optional[float64] `json:"rateLimit"`
	ThrottleRate optional[float64] `json:"throttleRate"`
}

// field takes the newer name's, unless that is null beside a value of the older. Zero is no limit.
func (r *Rate) field(m mode) *float64 {
	if r.ThrottleRate.value != 0 || !r.RateLimit.given {
		return r.ThrottleRate.field(m)
	}
	return r.RateLimit.field(m)
}

// rateOut fits a limit into the integer that the SDKs read it as.
func rateOut(perSecond float64) *int {
	if perSecond == 0 {
		return nil
	}
	return new(int(min(math.Ceil(perSecond), math.MaxUint16)))
}

func metadataField(o *optional[map[string]string], m mode) *events.Metadata {
	if o.field(m) == nil {
		return nil
	}
	return new(events.NewMetadata(o.value))
}

type applicationIn struct {
	Name     optional[string]            `json:"name"`
	UID      optional[string]            `json:"uid"`
	Metadata optional[map[string]string] `json:"metadata"`
	Rate
}

func (in *applicationIn) fields(m mode) (app.SchemeFields, error) {
	fields := app.SchemeFields{Name: in.Name.field(m), UID: in.UID.field(m), Metadata: metadataField(&in.Metadata, m)}
	if fields.Name != nil && strings.TrimSpace(*fields.Name) == "" {
		return fields, invalid("name: is required")
	}
	if rate := in.field(m); rate != nil {
		if *rate == 0 {
			rate = nil
		}
		fields.Limits.DeliveriesPerSecond = &rate
	}
	return fields, nil
}

type applicationOut struct {
	ID           string            `json:"id"`
	UID          *string           `json:"uid"`
	Name         string            `json:"name"`
	Metadata     map[string]string `json:"metadata"`
	RateLimit    *int              `json:"rateLimit"`
	ThrottleRate *int              `json:"throttleRate"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`
}

func showApplication(scheme events.Scheme) applicationOut {
	var rate *int
	if limit := scheme.Limits.DeliveriesPerSecond; limit != nil {
		rate = rateOut(*limit)
	}
	return applicationOut{
		ID: cmp.Or(scheme.ImportedID, scheme.ID), UID: scheme.UID, Name: scheme.Name, Metadata: scheme.Metadata.Map(),
		RateLimit: rate, ThrottleRate: rate, CreatedAt: scheme.CreatedDate, UpdatedAt: scheme.CreatedDate,
	}
}

type applicationSearch struct {
	Ordering
	NoneOut     bool `query:"exclude_apps_with_no_endpoints"`
	DisabledOut bool `query:"exclude_apps_with_disabled_endpoints"`
	PlayOut     bool `query:"exclude_apps_with_svix_play_endpoints"`
}

// endpointKinds says what a scheme's webhooks include.
type endpointKinds struct{ enabled, outsidePlay bool }

func (s *surface) listApplications(c *call, in *applicationSearch) (out list[applicationOut], _ error) {
	p, err := newPage[events.Scheme](in.Paging, in.descending(false))
	if err != nil {
		return out, err
	}
	schemes, err := s.App.Schemes(c.caller)
	var hooks []*events.Webhook
	if err == nil && (in.NoneOut || in.DisabledOut || in.PlayOut) {
		hooks, err = s.App.Webhooks(c.caller, events.AllSchemes)
	}
	if err != nil {
		return out, err
	}
	kinds := map[string]endpointKinds{}
	for _, hook := range hooks {
		has := kinds[hook.SchemeID]
		kinds[hook.SchemeID] = endpointKinds{
			has.enabled || hook.Status != events.Disabled, has.outsidePlay || !strings.HasPrefix(hook.URL, "https://play.svix.com/"),
		}
	}
	for _, scheme := range schemes {
		has, some := kinds[scheme.ID]
		if excluded := !some && in.NoneOut || some && (in.DisabledOut && !has.enabled || in.PlayOut && !has.outsidePlay); !excluded {
			p.offer(placeAt(scheme.CreatedDate, scheme.ID), scheme, 0)
		}
	}
	return render(p, always(showApplication))
}

// application returns the scheme with a name, to a caller who may provision or whose own it is.
func (s *surface) application(c *call, name string) (events.Scheme, error) {
	need := app.Provision
	if c.caller.SchemeID != events.AllSchemes {
		need = app.Read
	}
	id, err := s.App.FindScheme(c.caller, name, need)
	if err != nil {
		return events.Scheme{}, err
	}
	return s.App.Scheme(c.caller, id)
}

func (s *surface) getApplication(c *call, _ *none) (applicationOut, error) {
	scheme, err := s.application(c, c.name("app"))
	return showApplication(scheme), err
}

type applicationOptions struct {
	GetIfExists bool `query:"get_if_exists"`
}

func (s *surface) createApplication(c *call, options *applicationOptions) (out applicationOut, _ error) {
	var in applicationIn
	if err := c.decode(&in); err != nil {
		return out, err
	}
	scheme, existed, err := s.create(c, &in, options.GetIfExists)
	if existed {
		c.status = http.StatusOK
	}
	return showApplication(scheme), err
}

// create makes a scheme, or with orGet returns the one that has its uid.
func (s *surface) create(c *call, in *applicationIn, orGet bool) (scheme events.Scheme, existed bool, _ error) {
	fields, err := in.fields(reset)
	if err == nil {
		err = s.checkUID(c, fields.UID, "")
	}
	if err != nil {
		return scheme, false, err
	}
	get := func() bool {
		found, err := s.application(c, events.UIDPrefix+in.UID.value)
		if existed = err == nil; existed {
			scheme = found
		}
		return existed
	}
	if orGet && get() {
		return scheme, true, nil
	}
	if scheme, err = s.App.CreateScheme(c.Context(), c.caller, fields); orGet && isKind(err, app.Conflict) {
		// Another request came first, perhaps at a copy that this one has not heard from yet.
		if _, syncErr := c.Authenticate(); syncErr == nil && get() {
			return scheme, true, nil
		}
	}
	return scheme, false, err
}

// checkUID refuses a uid that a path would take for another scheme's id, since its messages would go there.
func (s *surface) checkUID(c *call, uid *string, owner string) error {
	if uid == nil || strings.TrimSpace(*uid) == "" {
		return nil
	}
	name := strings.TrimSpace(*uid)
	if other, err := s.application(c, name); err == nil && other.ID != owner && (other.UID == nil || *other.UID != name) {
		return refuse(app.Conflict, "uid: %q already names the application %s in a path; choose another uid", name, showApplication(other).ID)
	}
	return nil
}

// createWith makes the path's application from the one that a body brings along, unless it exists. It sets c's scheme.
func (s *surface) createWith(c *call, in *applicationIn) (err error) {
	if c.scheme != "" {
		return nil
	}
	name := c.name("app")
	if in != nil {
		if in.UID.value = cmp.Or(strings.TrimSpace(in.UID.value), name); in.UID.value != name {
			return invalid("application.uid: %.80q is not the path's %.80q", in.UID.value, name)
		}
		inner := *c
		inner.caller.Idempotency = app.Idempotency{} // The key is the outer operation's, and the uid makes this safe to repeat.
		if _, _, err := s.create(&inner, in, true); err != nil {
			return err
		}
	}
	c.scheme, err = s.App.FindScheme(c.caller, name, c.op.need)
	return err
}

func (s *surface) putApplication(c *call, _ *none) (out applicationOut, _ error) {
	var in applicationIn
	if err := c.decode(&in); err != nil {
		return out, err
	}
	name := c.name("app")
	scheme, err := s.application(c, name)
	if in.UID.value = uidFor(in.UID, name, err == nil, scheme.UID); isNotFound(err) {
		var existed bool
		if scheme, existed, err = s.create(c, &in, in.UID.value == name); !existed {
			c.status = http.StatusCreated
			return showApplication(scheme), err
		}
	}
	if err != nil {
		return out, err
	}
	return s.updateApplication(c, scheme.ID, &in, reset)
}

func (s *surface) patchApplication(c *call, _ *none) (out applicationOut, _ error) {
	var in applicationIn
	scheme, err := s.application(c, c.name("app"))
	if err == nil {
		err = c.decode(&in)
	}
	if err != nil {
		return out, err
	}
	return s.updateApplication(c, scheme.ID, &in, keep)
}

func (s *surface) updateApplication(c *call, id string, in *applicationIn, m mode) (out applicationOut, _ error) {
	fields, err := in.fields(m)
	if err == nil {
		err = s.checkUID(c, fields.UID, id)
	}
	if err != nil {
		return out, err
	}
	scheme, err := s.App.UpdateScheme(c.Context(), c.caller, id, fields)
	return showApplication(scheme), err
}

func (s *surface) deleteApplication(c *call, _ *none) (none, error) {
	scheme, err := s.application(c, c.name("app"))
	if err != nil {
		return none{}, err
	}
	return none{}, s.App.DeleteScheme(c.Context(), c.caller, scheme.ID)
}
