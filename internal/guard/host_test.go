package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/guard"
)

func TestAHostIsReadInEverySpellingOfAnAddress(t *testing.T) {
	for want, hosts := range map[string]string{
		"[127.0.0.1]":          "127.0.0.1 127.0.0.1. 127.1 127.0.1 2130706433 0x7f.1 0X7F000001 017700000001 0x7f.0x.00.01 localhost. App.LocalHost",
		"[10.1.2.3]":           "10.66051 10.1.515 0xa010203",
		"[0.0.0.0]":            "0 0x 0.0",
		"[8.0.0.1 10.0.0.1]":   "010.0.0.1",
		"[87.0.0.1 127.0.0.1]": "0127.1",
		"[127.0.0.9]":          "127.0.0.09",
		"[::1]":                "::1",
		"[]":                   "shop.example 127.1.example 1a 0xg web.1 notlocalhost localhost.example 1..2 .",
	} {
		for host := range strings.FieldsSeq(hosts) {
			require.Equal(t, want, fmt.Sprint(guard.Literal(host)), host)
		}
	}
}

func TestNumbersThatMakeNoAddressAreRefused(t *testing.T) {
	for host := range strings.FieldsSeq("6425673729 0x17f000001 383.1 127.16777217 127.0.0.1.0") {
		require.EqualError(t, guard.Guard{}.Check(guard.Literal(host)[0]), "the address guard refused a malformed address", host)
	}
}
