package registry_test

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

func TestRepeatsThatRaceOnTwoCopiesActOnce(t *testing.T) {
	first, second := newCopies(t)
	var runs atomic.Int64
	for round := range 5 {
		var racing sync.WaitGroup
		for i := range 8 {
			racing.Go(func() {
				answer, err := []*rig{first, second}[i%2].Act(t.Context(), registry.Request{Name: strconv.Itoa(round)}, func([]byte) ([]byte, error) {
					return strconv.AppendInt(nil, runs.Add(1), 10), nil
				})
				assert.NoError(t, err)
				assert.Equal(t, strconv.Itoa(round+1), string(answer))
			})
		}
		racing.Wait()
	}
	_, err := second.Act(t.Context(), registry.Request{Name: "0", Body: []byte("other")}, nil)
	require.ErrorIs(t, err, registry.ErrOtherBody)
}

func TestAnActionThatFailedRunsAgainWithItsSeedOrWithAnotherBody(t *testing.T) {
	r := newRig(t)
	var seeds [][]byte
	for _, body := range []string{"a", "a", "b"} {
		_, err := r.Act(t.Context(), registry.Request{Name: "name", Body: []byte(body)}, func(seed []byte) ([]byte, error) {
			seeds = append(seeds, seed)
			return nil, errors.ErrUnsupported
		})
		require.ErrorIs(t, err, errors.ErrUnsupported)
	}
	require.Len(t, seeds[0], 32)
	require.Equal(t, seeds[0], seeds[1])
	require.NotEqual(t, seeds[0], seeds[2])
}

func TestARepeatWaitsForAnActionAndTakesOverFromACopyThatCrashed(t *testing.T) {
	r := newRig(t)
	request, key := registry.Request{Name: "name"}, requestKey("name")
	var seed, during []byte
	_, err := r.Act(t.Context(), request, func(given []byte) ([]byte, error) {
		stored, err := r.broker.Config.Get(t.Context(), key)
		require.NoError(t, err)
		seed, during = given, stored.Value()
		return []byte("CANARY"), nil
	})
	require.NoError(t, err)
	after, err := r.broker.Config.Get(t.Context(), key)
	require.NoError(t, err)
	require.NotContains(t, string(during), base64.StdEncoding.EncodeToString(seed))
	require.NotContains(t, string(after.Value()), base64.StdEncoding.EncodeToString([]byte("CANARY")))

	leaseEndsIn := func(year string) {
		_, err := r.broker.JS.Publish(t.Context(), broker.ConfigSubjectPrefix+key, regexp.MustCompile(`"leaseEnd":"\d{4}`).ReplaceAll(during, []byte(`"leaseEnd":"`+year)))
		require.NoError(t, err)
	}
	repeat := func(ctx context.Context) ([]byte, error) {
		return r.Act(ctx, request, func(given []byte) ([]byte, error) { return given, nil })
	}
	leaseEndsIn("9996")
	impatient, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = repeat(impatient)
	require.ErrorIs(t, err, registry.ErrRunning)

	leaseEndsIn("2000")
	answer, err := repeat(t.Context())
	require.NoError(t, err)
	require.Equal(t, seed, answer)
}
