package weburl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hookline/hookline/internal/weburl"
)

func TestAPasswordThatAParserWouldCutIsRefused(t *testing.T) {
	refused := func(credentials string, rests ...string) {
		for _, rest := range append(rests, "shop.example/h", "127.0.0.1:8080/h?a=b", "[::1]/", "localhost/h", "receiver:8080") {
			text := "https://" + credentials + "@" + rest
			assert.ErrorIs(t, weburl.CheckPassword(text), weburl.ErrPassword, text)
		}
	}
	for _, credentials := range []string{
		"ann:2026#Winter", "ann:2026?Winter", "ann:1/a?b#c", "ann:p@ss#word", "ann:p@ss?word", "ann:p@/ss", "ann:p@s.s#word",
		"ann:#Winter", "ann:/winter/2026", "ann:?a=b", "ann:Winter#2026", "ann:Winter/2026", "ann:123456/a/b", "ann:100%", `ann:a\b`, "ann:a[b]",
		"ann.lee:2026#Winter", "ann.lee:2026?Winter", "ann.lee:Winter/2026", "ann@corp.example:2026#Winter",
		"to#ken", ":2026/Winter", "localhost:2026#Winter", "shop.example/h#ann", "shop.example/@a#b",
	} {
		refused(credentials, "shop.example")
	}
	// Before a bare domain, these read as well as a mail address.
	for _, credentials := range []string{
		"ann:2026/Winter", "ann:12/26/2026", "ann:2026/Win@ter", "ann:p@ss/word", "ann:2026?a=b", "ann.lee:2026/Winter", "ann@corp.example:2026/Winter",
	} {
		refused(credentials)
	}
}

func TestAnOrdinaryAtSignIsNoPassword(t *testing.T) {
	for _, host := range []string{"shop.example", "shop.example:8443", "ann:p%23ss@shop.example", "ann:p@ss@shop.example", "127.0.0.1:80", "[::1]:80", "localhost:3000", "receiver:8080", "receiver"} {
		for _, rest := range []string{
			"", "/h#top", "/@ann", "/a@b", "/users/@me/hooks", "/users/ann@shop.example/hooks", "/npm/pkg@1.2.3",
			"/ann@x.example", "/Hooks/ann@x.example", "/v1.0/ann@x.example", "/V1/ann@x.example/h", "/pkg@1.2.3/h", "/@ann.lee/h",
			"?to=ann@shop.example", "/?to=ann@shop.example", "/h?ann@shop.example", "/H?next=https://u:p@other.example/",
		} {
			assert.NoError(t, weburl.CheckPassword("https://"+host+rest), host+rest)
		}
	}
	for _, text := range []string{"http://receiver/ann@x.example/h", "https://shop.example?ann@x.example", "http://127.0.0.1:80/ann@x.example/h"} {
		assert.NoError(t, weburl.CheckPassword(text), text)
	}
}
