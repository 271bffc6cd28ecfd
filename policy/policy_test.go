package policy_test

import (
	"encoding/json"
	"flag"
	"reflect"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/policy"
)

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

func tryResolve(text string) (policy.Policy, error) {
	var spec policy.Spec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return policy.Policy{}, err
	}
	return spec.Resolve(policy.Default())
}

func resolve(t require.TestingT, text string) policy.Policy {
	p, err := tryResolve(text)
	require.NoError(t, err, text)
	return p
}

func drawPolicy(t *rapid.T) policy.Policy {
	wait := rapid.Map(rapid.Int64Range(100, 200_000_000), func(ms int64) policy.Duration { return policy.Duration(ms * 1e6) })
	action := rapid.SampledFrom([]any{"retry", "retry", "fail", "disable", nil})
	optional := map[string]any{
		"schedule":     rapid.SliceOfN(wait, 0, 8).Draw(t, "schedule"),
		"jitter":       rapid.Float64Range(0, 1).Draw(t, "jitter"),
		"window":       wait.Draw(t, "window"),
		"timeout":      rapid.SampledFrom([]string{"50ms", "1m"}).Draw(t, "timeout"),
		"outcomes":     rapid.MapOf(rapid.SampledFrom([]string{"204", "4xx", "410", "429", "timeout"}), action).Draw(t, "outcomes"),
		"retryAfter":   map[string]any{"on": []any{429, "5xx"}, "beyondWindow": rapid.SampledFrom([]string{"clamp", "exhaust"}).Draw(t, "beyond")},
		"disableAfter": nil,
	}
	fields := map[string]any{"preset": rapid.SampledFrom(policy.Presets()).Draw(t, "preset")}
	for _, name := range []string{"schedule", "jitter", "window", "timeout", "outcomes", "retryAfter", "disableAfter"} {
		if rapid.Bool().Draw(t, "with "+name) {
			fields[name] = optional[name]
		}
	}
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	return resolve(t, string(text))
}

func TestResolvedJSONReadsBackAsPolicyAndAsSpec(t *testing.T) {
	check(t, func(t *rapid.T) {
		want := drawPolicy(t)
		v1, err := json.Marshal(want)
		require.NoError(t, err)
		v2, err := jsonv2.Marshal(want)
		require.NoError(t, err)
		require.JSONEq(t, string(v1), string(v2))

		var byV1, byV2 policy.Policy
		require.NoError(t, json.Unmarshal(v1, &byV1))
		require.NoError(t, jsonv2.Unmarshal(v1, &byV2, jsonv2.RejectUnknownMembers(true)))
		for _, got := range []policy.Policy{byV1, byV2, resolve(t, string(v1))} {
			require.Equal(t, want, got)
			require.Equal(t, want.Revision(), got.Revision())
		}
	})
}

// Stored logs and consumers are named by revision, so these may never change.
func TestRevisionsAreFixed(t *testing.T) {
	assert.Equal(t, "5521b2c09c0f1371", policy.Default().Revision())
	assert.Equal(t, "097e9782ff8733d4", resolve(t, `"standard"`).Revision())
}

func TestEveryFieldChangesTheRevision(t *testing.T) {
	var p policy.Policy
	seen := map[string]bool{p.Revision(): true}
	var change func(name string, v reflect.Value)
	change = func(name string, v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				change(name+"."+v.Type().Field(i).Name, v.Field(i))
			}
			return
		case reflect.String:
			v.SetString("x")
		case reflect.Float64:
			v.SetFloat(1)
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		case reflect.Map:
			v.Set(reflect.ValueOf(map[string]policy.Action{"2xx": policy.Retry}))
		default:
			v.SetInt(1)
		}
		assert.False(t, seen[p.Revision()], "%s is missing from Revision", name)
		seen[p.Revision()] = true
	}
	change("Policy", reflect.ValueOf(&p).Elem())
}

func TestDisablingNeedsEveryConditionThatIsSet(t *testing.T) {
	both := resolve(t, `"shopify"`).DisableAfter
	assert.True(t, both.Reached(9, 4*time.Hour))
	assert.False(t, both.Reached(8, 100*time.Hour))
	assert.False(t, both.Reached(1000, 4*time.Hour-1))
	assert.True(t, policy.DisableAfter{ConsecutiveFailures: 1}.Reached(1, 0))
	assert.False(t, policy.DisableAfter{FailingFor: 1}.Reached(0, time.Hour))
	assert.False(t, policy.DisableAfter{}.Reached(1000, 1000*time.Hour))
}
