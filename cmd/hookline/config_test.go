package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serveFlags() []*kong.Flag {
	commands := newParser(context.Background()).Model.Children
	return commands[slices.IndexFunc(commands, func(n *kong.Node) bool { return n.Name == "serve" })].Flags
}

const cleanConfig = "nats-listen: off\nadmin-token: 007\nallow-networks: [127.0.0.0/8, 10.0.0.0/8]\n"

func TestConfigFilesAsPeopleSaveThem(t *testing.T) {
	for _, content := range []string{
		cleanConfig,
		"\ufeff---\r\n# ours\r\n" + strings.ReplaceAll(cleanConfig, "\n", " \r\n\r\n") + "listen:\r\n---\r\n",
		"NATS_LISTEN: 'off'\nadminToken: \"007\"\nAllow Networks: 127.0.0.0/8,10.0.0.0/8",
		`{"nats-listen": "off", "admin-token": "007", "allow-networks": ["127.0.0.0/8", "10.0.0.0/8"]}`,
	} {
		got, err := parseConfig([]byte(content), serveFlags())
		require.NoError(t, err, content)
		assert.Equal(t, map[string]string{"nats-listen": "off", "admin-token": "007", "allow-networks": "127.0.0.0/8,10.0.0.0/8"}, got, content)
	}
}

func TestConfigErrorsNameTheLineAndNoValue(t *testing.T) {
	for line, want := range map[string]string{
		"token: s3cret":                "line 4: \"token\" is not a setting",
		"admin_token: s3cret":          "line 4: admin_token is set twice",
		"encryption-key: [s3cret]":     "line 4: encryption-key takes a single value",
		"encryption-key: *s3cret":      "put it in quotes",
		"encryption-key:\u00a0s3cret":  "line 4: has a no-break space",
		"---\nencryption-key: s3cret ": "line 5: a second document",
	} {
		_, err := parseConfig([]byte(cleanConfig+line), serveFlags())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{cleanConfig, "listen: &a x\ndata-dir: *a", "? [a]\n: b", "- 1"} {
		f.Add([]byte(seed))
	}
	flags := serveFlags()
	f.Fuzz(func(t *testing.T, content []byte) {
		values, _ := parseConfig(content, flags)
		for name := range values {
			if name == "config" || !slices.ContainsFunc(flags, func(f *kong.Flag) bool { return f.Name == name }) {
				t.Errorf("%q is not a setting", name)
			}
		}
	})
}
