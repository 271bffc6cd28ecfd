package signature_test

import (
	"encoding/json"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/signature"
)

func TestMethodsReadAsTypedAndWriteInFull(t *testing.T) {
	for typed, want := range map[string]string{
		`null`: `"standard"`, `""`: `"standard"`, `" GitHub "`: `"github"`, `"Ed25519"`: `"ed25519"`, `"shopify"`: `"shopify"`, `"stripe"`: `"stripe"`,

		`{"header":"X-Sig"}`: `{"header":"X-Sig","algorithm":"sha256","encoding":"hex","content":"{body}","format":"{signature}"}`,
		`{"header":"X-Sig","algorithm":"HMAC-SHA512","encoding":"Base64","content":"timestamp.body"}`: `{"header":"X-Sig","algorithm":"sha512","encoding":"base64","content":"{timestamp}.{body}","format":"{signature}"}`,
	} {
		var m, again signature.Method
		require.NoError(t, json.Unmarshal([]byte(typed), &m), typed)
		written, err := jsonv2.Marshal(m)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(written))
		require.NoError(t, jsonv2.Unmarshal(written, &again))
		assert.Equal(t, m, again)
	}
}

func TestBadMethodsNameTheField(t *testing.T) {
	for typed, want := range map[string]string{
		`"md5"`:                               `signature: "md5" is not standard`,
		`7`:                                   `signature: "7" is not standard`,
		`{}`:                                  "signature.header: is required",
		`{"header":"X","key":"k"}`:            `unknown field "key"`,
		`{"header":"Bad Name"}`:               "signature.header:",
		`{"header":"X\r\n"}`:                  "signature.header:",
		`{"header":"WEBHOOK-ID"}`:             "is set by Hookline",
		`{"header":"X","algorithm":"md5"}`:    "signature.algorithm:",
		`{"header":"X","encoding":"raw"}`:     "signature.encoding:",
		`{"header":"X","content":"{id}"}`:     "must hold {body} exactly once",
		`{"header":"X","content":"{{body}}"}`: "signature.content: {{body}} is not one of",
		`{"header":"X","format":"{body}{signature}"}`: "signature.format: {body} is not one of",
		`{"header":"X","format":"{signature}\r\nA:"}`: "line break",
	} {
		var m signature.Method
		assert.ErrorContains(t, json.Unmarshal([]byte(typed), &m), want, typed)
	}
}

func TestReservedHeaders(t *testing.T) {
	for name, want := range map[string]bool{
		"WEBHOOK-ID": true, "Hookline-Anything": true, "host": true, "Content-Length": true, "Transfer-Encoding": true, "TE": true,
		"Authorization": false, "User-Agent": false, "X-Webhook-Id": false,
	} {
		assert.Equal(t, want, signature.ReservedHeader(name), name)
	}
}
