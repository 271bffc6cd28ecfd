package weburl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hookline/hookline/internal/weburl"
)

func TestAPasswordThatAParserWouldCutIsRefused(t *testing.T) {
	for _, credentials := range []string{
		"ann:2026#Winter", "ann:2026?Winter", "ann:2026/Winter", "ann:2026/", "ann:12/26/2026", "ann:1/a?b#c", "ann:2026/Win@ter",
		"ann:#Winter", "ann:/winter/2026", "ann:?a=b", "ann:Winter#2026", "ann:Winter/2026", "ann:123456/a/b", "ann:100%", `ann:a\b`, "ann:a[b]",
		"ann:p@ss#word", "ann:p@ss/word", "ann:p@ss?word", "ann:p@/ss", "ann:p@s.s#word",
		"ann.lee:2026#Winter", "ann.lee:2026?Winter", "ann.lee:Winter/2026", "ann@corp.example:2026#Winter",
		"to#ken", "to?ken", "to/ken", ":2026/Winter",
	} {
		for _, rest := range []string{"shop.example/h", "shop.example", "127.0.0.1:8080/h?a=b", "[::1]/", "localhost/h", "receiver:8080"} {
			text := "https://" + credentials + "@" + rest
			assert.ErrorIs(t, weburl.CheckPassword(text), weburl.ErrPassword, text)
		}
	}
}

func TestAnOrdinaryAtSignIsNoPassword(t *testing.T) {
	for _, host := range []string{"shop.example", "shop.example:8443", "ann:p%23ss@shop.example", "ann:p@ss@shop.example", "127.0.0.1:80", "[::1]:80", "localhost:3000", "receiver:8080"} {
		for _, rest := range []string{
			"", "/h#top", "/@ann", "/a@b", "/users/@me/hooks", "/users/ann@shop.example/hooks", "/npm/pkg@1.2.3",
			"?to=ann@shop.example", "/?to=ann@shop.example", "/h?ann@shop.example", "/H?next=https://u:p@other.example/",
		} {
			assert.NoError(t, weburl.CheckPassword("https://"+host+rest), host+rest)
		}
	}
	assert.NoError(t, weburl.CheckPassword("https://shop.example:8443/ann@shop.example"))
	assert.NoError(t, weburl.CheckPassword("https://shop.example/h#ann@shop.example"))
}
