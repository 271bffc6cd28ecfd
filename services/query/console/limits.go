package console

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// limit is one of a scheme's limits, as text.
type limit struct {
	// Name is that of the API's field, and the form's.
	Name, Title, Unit string
	// Own is empty for the server's default, and InForce if there is no limit.
	Own, InForce string
}

func limitsOf(s events.Scheme) []limit {
	own, all := s.Limits, cmp.Or(s.LimitsInForce, &s.Limits)
	return []limit{
		newLimit("eventsPerSecond", "Events a second", "events/s", own.EventsPerSecond, all.EventsPerSecond),
		newLimit("backlog", "Deliveries that may wait", "waiting", own.Backlog, all.Backlog),
		newLimit("webhooks", "Webhooks", "webhooks", own.Webhooks, all.Webhooks),
		newLimit("maxConcurrency", "Requests in flight", "in flight", own.MaxConcurrency, all.MaxConcurrency),
		newLimit("deliveriesPerSecond", "Deliveries a second", "deliveries/s", own.DeliveriesPerSecond, all.DeliveriesPerSecond),
	}
}

func limitsInForce(s events.Scheme) []limit {
	return slices.DeleteFunc(limitsOf(s), func(l limit) bool { return l.InForce == "" })
}

func newLimit[T int | float64](name, title, unit string, own, inForce *T) limit {
	l := limit{Name: name, Title: title, Unit: unit}
	if own != nil {
		l.Own = strconv.FormatFloat(float64(*own), 'f', -1, 64)
	}
	if inForce != nil && *inForce != 0 {
		l.InForce = strconv.FormatFloat(float64(*inForce), 'f', -1, 64)
	}
	return l
}

type limitsPage struct {
	Scheme                 events.Scheme
	Limits                 []limit
	Retention, Back, Error string
	// Was is the value of [wasField].
	Was string
}

func showLimits(v *visit) error { return v.limitsForm(nil) }

// limitsForm shows what was typed after a failure, and otherwise what is stored.
func (v *visit) limitsForm(failure error) error {
	scheme, err := v.client.Scheme(v.ctx, v.Scheme)
	if err != nil {
		return err
	}
	stored := limitValues(scheme)
	p := limitsPage{Scheme: scheme, Limits: limitsOf(scheme), Retention: stored.Get("retention"), Was: versionOf(stored), Back: v.returnTo(v.Base() + "/usage")}
	if failure != nil {
		for i := range p.Limits {
			p.Limits[i].Own = v.field(p.Limits[i].Name)
		}
		p.Retention, p.Scheme.Payloads = v.field("retention"), events.Payloads(v.field("payloads"))
	}
	var status int
	status, p.Error = v.outcome(failure)
	return render(v, status, "limits", "Limits", p)
}

// limitValues is what the form posts if nothing is typed into it.
func limitValues(s events.Scheme) url.Values {
	values := url.Values{"retention": {""}, "payloads": {string(s.Payloads)}}
	if s.Retention != nil {
		values.Set("retention", s.Retention.String())
	}
	for _, l := range limitsOf(s) {
		values.Set(l.Name, l.Own)
	}
	return values
}

func updateLimits(v *visit) error {
	scheme, err := v.client.Scheme(v.ctx, v.Scheme)
	if err != nil {
		return err
	}
	var in client.SchemeInput
	err = cmp.Or(
		v.merge(limitValues(scheme)),
		readOverride(v, "eventsPerSecond", parseLimit, &in.Limits.EventsPerSecond), readOverride(v, "backlog", parseLimit, &in.Limits.Backlog),
		readOverride(v, "webhooks", parseLimit, &in.Limits.Webhooks), readOverride(v, "maxConcurrency", parseLimit, &in.Limits.MaxConcurrency),
		readOverride(v, "deliveriesPerSecond", parseLimit, &in.Limits.DeliveriesPerSecond), readOverride(v, "retention", parseRetention, &in.Retention),
	)
	if err != nil {
		return v.limitsForm(err)
	}
	if mode := v.field("payloads"); mode != "" {
		in.Payloads = client.Own(events.Payloads(mode))
	}
	if _, err := v.client.UpdateScheme(v.ctx, v.Scheme, in); err != nil {
		return v.limitsForm(err)
	}
	v.tell("good", "The limits of %s are saved.", scheme.ID)
	return v.redirect(v.returnTo(v.Base() + "/usage"))
}

// readOverride takes an empty field as the server's default.
func readOverride[T any](v *visit, name string, parse func(string) (T, error), into *client.Override[T]) error {
	text := v.field(name)
	if text == "" || strings.EqualFold(text, "default") {
		*into = client.ServerDefault[T]()
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return invalid("%s: %v", name, err)
	}
	*into = client.Own(value)
	return nil
}

func parseLimit[T int | float64](text string) (T, error) {
	if strings.EqualFold(text, "none") {
		return 0, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || number < 0 || number > math.MaxInt32 {
		return 0, fmt.Errorf("%.40q is not a limit; give a number such as 1000, or 0 for none", text)
	}
	if float64(T(number)) != number {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return T(number), nil
}

func parseRetention(text string) (policy.Duration, error) {
	retention, err := policy.ParseDuration(text)
	return policy.Duration(retention), err
}
