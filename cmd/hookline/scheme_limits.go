package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// isDefault reports whether a flag takes a scheme's own value away.
func isDefault(flag string) bool {
	flag = strings.TrimSpace(flag)
	return flag == "" || strings.EqualFold(flag, "default")
}

// limitFlag is a number, none for no limit, or default.
type limitFlag[T int | float64] struct {
	given bool
	// value is nil for the default.
	value *T
}

func (f *limitFlag[T]) UnmarshalText(flag []byte) error {
	text := strings.TrimSpace(string(flag))
	if *f = (limitFlag[T]{given: true}); isDefault(text) {
		return nil
	}
	if strings.EqualFold(text, "none") {
		text = "0"
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number < 0 || number > math.MaxInt32 || math.IsNaN(number) {
		return fmt.Errorf("%.40q is not a limit; give a number, none or default", text)
	}
	if f.value = new(T(number)); float64(*f.value) != number {
		return fmt.Errorf("%.40q is not a whole number", text)
	}
	return nil
}

func (f limitFlag[T]) override() (o client.Override[T]) {
	if f.value != nil {
		return client.Own(*f.value)
	} else if f.given {
		return client.ServerDefault[T]()
	}
	return o
}

func (f limitFlag[T]) or(old *T) *T {
	if f.given {
		return f.value
	}
	return old
}

type limitFlags struct {
	EventsPerSecond     limitFlag[float64] `group:"Limits:" placeholder:"N" help:"Events a second. Like each limit it is a number, none, or default."`
	Backlog             limitFlag[int]     `group:"Limits:" placeholder:"N" help:"Deliveries that may wait."`
	Webhooks            limitFlag[int]     `group:"Limits:" placeholder:"N" help:"Webhooks that it may have."`
	MaxConcurrency      limitFlag[int]     `group:"Limits:" placeholder:"N" help:"Requests in flight, to all its webhooks together."`
	DeliveriesPerSecond limitFlag[float64] `group:"Limits:" placeholder:"N" help:"Requests a second, to all its webhooks together."`
}

// operatorFlags hold what only a scheme's operator decides.
type operatorFlags struct {
	Status        *string `placeholder:"STATUS" help:"active; or suspended, where new events are refused and deliveries wait."`
	DefaultPolicy *string `predictor:"policy" placeholder:"NAME|FILE" help:"The policy of its webhooks that are saved without one; default for the server's."`
	Retention     *string `placeholder:"DURATION" help:"How long its ended logs are kept, such as 90d; default for the server's."`
	Payloads      *string `placeholder:"MODE" help:"inline; or sealed, which encrypts its new payloads and answers; default for the server's."`
	limitFlags
}

func (f *operatorFlags) applyTo(in *client.SchemeInput) error {
	in.Status = events.SchemeStatus(orZero(f.Status))
	in.Limits = client.LimitsInput{
		EventsPerSecond: f.EventsPerSecond.override(), Backlog: f.Backlog.override(), Webhooks: f.Webhooks.override(),
		MaxConcurrency: f.MaxConcurrency.override(), DeliveriesPerSecond: f.DeliveriesPerSecond.override(),
	}
	var err error
	if in.DefaultPolicy, err = override(f.DefaultPolicy, policy.LoadSpec); err != nil {
		return usagef("--default-policy: %w", err)
	}
	if in.Payloads, err = override(f.Payloads, events.ParsePayloads); err != nil {
		return usagef("--payloads: %w", err)
	}
	in.Retention, err = override(f.Retention, func(text string) (d policy.Duration, err error) {
		err = d.UnmarshalText([]byte(text))
		return d, err
	})
	if err != nil {
		return usagef("--retention: %w", err)
	}
	return nil
}

func override[T any](flag *string, parse func(string) (T, error)) (o client.Override[T], _ error) {
	switch {
	case flag == nil:
		return o, nil
	case isDefault(*flag):
		return client.ServerDefault[T](), nil
	}
	value, err := parse(*flag)
	return client.Own(value), err
}

// operatorFields are the names and values that show what [operatorFlags] set.
func operatorFields(s events.Scheme) []string {
	rules, retention := "the server's", "the server's"
	if s.DefaultPolicy != nil {
		rules = "its own, from the preset " + s.DefaultPolicy.Preset
	}
	if s.Retention != nil {
		retention = s.Retention.String()
	}
	return append([]string{"Status", string(s.Status), "Default policy", rules, "Retention", retention, "Payloads", string(s.Payloads)}, limitFields(s.Limits, orZero(s.LimitsInForce))...)
}

func limitFields(own, inForce events.SchemeLimits) []string {
	return []string{
		"Events a second", limitText(own.EventsPerSecond, inForce.EventsPerSecond),
		"Backlog", limitText(own.Backlog, inForce.Backlog),
		"Webhooks", limitText(own.Webhooks, inForce.Webhooks),
		"Concurrency", limitText(own.MaxConcurrency, inForce.MaxConcurrency),
		"Deliveries a second", limitText(own.DeliveriesPerSecond, inForce.DeliveriesPerSecond),
	}
}

func limitText[T int | float64](own, inForce *T) string {
	if orZero(inForce) == 0 {
		return "no limit"
	}
	text := "at most " + strconv.FormatFloat(float64(*inForce), 'f', -1, 64)
	if own == nil {
		text += ", the server's default"
	}
	return text
}

type schemeLimitsCmd struct {
	limitFlags
	remote
}

func (*schemeLimitsCmd) Help() string {
	return `This is the setting SchemeLimits, which needs the admin token. Only the flags given change, and without any it is shown.
For one scheme's own limits, use hookline scheme update.

Examples:

  hookline scheme default-limits
  hookline scheme default-limits --events-per-second 100 --webhooks 20
  hookline scheme default-limits --webhooks none`
}

func (c *schemeLimitsCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	limits, err := api.SchemeLimits(ctx)
	if err != nil {
		return err
	}
	if c.limitFlags != (limitFlags{}) {
		limits = events.SchemeLimits{
			EventsPerSecond: c.EventsPerSecond.or(limits.EventsPerSecond), Backlog: c.Backlog.or(limits.Backlog), Webhooks: c.Webhooks.or(limits.Webhooks),
			MaxConcurrency: c.MaxConcurrency.or(limits.MaxConcurrency), DeliveriesPerSecond: c.DeliveriesPerSecond.or(limits.DeliveriesPerSecond),
		}
		if err := api.SetSchemeLimits(ctx, limits); err != nil {
			return err
		}
	}
	if c.JSON {
		return printJSON(limits)
	}
	return printFields(limitFields(limits, limits)...)
}

// oneScheme is the argument of the commands that set a status.
type oneScheme struct {
	ID string `arg:"" help:"The scheme's id, or uid:TEXT."`
	remote
}

func (c *oneScheme) setStatus(ctx context.Context, status events.SchemeStatus, effect string) error {
	api, id, err := c.clientAndScheme(ctx, c.ID)
	if err != nil {
		return err
	}
	scheme, err := api.UpdateScheme(ctx, id, client.SchemeInput{Status: status})
	if err != nil {
		return err
	}
	return report(c.JSON, scheme, "Scheme %s is %s: %s.", scheme.ID, scheme.Status, effect)
}

type schemeSuspendCmd struct{ oneScheme }

func (*schemeSuspendCmd) Help() string {
	return `Example:

  hookline scheme suspend acme`
}

func (c *schemeSuspendCmd) Run(ctx context.Context) error {
	return c.setStatus(ctx, events.SchemeSuspended, "new events are refused, and deliveries wait")
}

type schemeResumeCmd struct{ oneScheme }

func (*schemeResumeCmd) Help() string {
	return `Example:

  hookline scheme resume acme`
}

func (c *schemeResumeCmd) Run(ctx context.Context) error {
	return c.setStatus(ctx, events.SchemeActive, "it takes events, and what has waited is sent")
}
