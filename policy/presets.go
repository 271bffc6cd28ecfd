package policy

import (
	"fmt"
	"strings"
	"time"
)

const (
	second = Duration(time.Second)
	minute = Duration(time.Minute)
	hour   = Duration(time.Hour)
)

var presets = []func() Policy{loyale, standard, sns, shopify, github, svix}

// Presets lists the presets' names, the default first.
func Presets() []string {
	names := make([]string, len(presets))
	for i, build := range presets {
		names[i] = build().Preset
	}
	return names
}

// Preset returns a fresh copy of the named preset. The name matches in any
// letter case.
func Preset(name string) (Policy, error) {
	for _, build := range presets {
		if p := build(); strings.EqualFold(p.Preset, strings.TrimSpace(name)) {
			return p, nil
		}
	}
	return Policy{}, fmt.Errorf("%.40q is not a preset; choose one of %s", name, strings.Join(Presets(), ", "))
}

// Default returns the loyale preset.
func Default() Policy { return loyale() }

// plain acknowledges 2xx, retries all else, and never touches the subscription.
func plain(name string, connect, total Duration, schedule ...Duration) Policy {
	return Policy{
		Preset:         name,
		ConnectTimeout: connect,
		Timeout:        total,
		Schedule:       append([]Duration{}, schedule...),
		Outcomes: map[string]Action{
			"2xx": Acknowledge, "3xx": Retry, "4xx": Retry, "5xx": Retry,
			keyTimeout: Retry, keyConnection: Retry,
		},
		RetryAfter:     RetryAfter{On: []string{}, BeyondWindow: Exhaust},
		OnExhausted:    Retain,
		DisableAfter:   DisableAfter{Action: DisableWebhook},
		Acknowledgment: Receipt,
	}
}

// loyale retries once after 10 s, then follows Hangfire's ten default retries.
func loyale() Policy {
	p := plain("loyale", 10*second, 30*second, 10*second)
	p.Jitter.PerWait = []Duration{0}
	for n := range Duration(10) {
		p.Schedule = append(p.Schedule, (n*n*n*n+15)*second)
		p.Jitter.PerWait = append(p.Jitter.PerWait, 29*(n+1)*second)
	}
	return p
}

func standard() Policy {
	p := plain("standard", 5*second, 15*second,
		5*second, 5*minute, 30*minute, 2*hour, 5*hour, 10*hour, 14*hour, 20*hour, 24*hour)
	p.Jitter.Share = 0.1
	p.Outcomes["410"] = Disable
	p.Outcomes["429"] = Retry
	p.RetryAfter.On = []string{"429", "503"}
	p.DisableAfter.FailingFor = Duration(5 * day)
	p.Acknowledgment = DurableAcceptance
	return p
}

func sns() Policy {
	p := plain("sns", 15*second, 15*second, 20*second, 20*second, 20*second)
	p.Outcomes["3xx"] = Fail
	p.Outcomes["4xx"] = Fail
	p.Outcomes["429"] = Retry
	p.OnExhausted = DeadLetter
	return p
}

// Shopify publishes the count and the total but not the waits, so these double
// roughly and add up to exactly four hours.
func shopify() Policy {
	p := plain("shopify", second, 5*second,
		minute, 2*minute, 4*minute, 8*minute, 15*minute, 30*minute, hour, 2*hour)
	p.DisableAfter = DisableAfter{ConsecutiveFailures: 9, FailingFor: 4 * hour, Action: DeleteWebhook}
	return p
}

func github() Policy { return plain("github", 10*second, 10*second) }

func svix() Policy {
	p := plain("svix", 15*second, 15*second, 5*second, 5*minute, 30*minute, 2*hour, 5*hour, 10*hour, 10*hour)
	p.DisableAfter.FailingFor = Duration(5 * day)
	return p
}
