package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestABadErasureIsRefusedAndErasesNothing(t *testing.T) {
	c := start(t)
	for body, want := range map[string]string{
		`{"subjectId": " "}`:                                      "is required",
		`{"eventIds": []}`:                                        "is required",
		`{"subjectId": "a", "eventIds": ["b"]}`:                   "not both",
		`{"subjectId": "a\u0000b"}`:                               "subjectId: must be",
		`{"eventIds": ["a", ""]}`:                                 "eventIds[1]: is empty",
		`{"eventIds": ["a\nb"]}`:                                  "eventIds[0]",
		`{"subject": "a"}`:                                        "subject",
		`{"eventIds": [` + strings.Repeat(`"a",`, 1000) + `"b"]}`: "the limit is 1000",
	} {
		c.post("/api/Erasure", body).refused(http.StatusBadRequest, want)
	}
	c.in("*").post("/api/Erasure", `{"subjectId": "a"}`).refused(http.StatusBadRequest, "name one scheme")
	require.Empty(t, c.facts(events.TypePayloadErased))
	c.post("/api/Event", `{"type": "a", "data": 1, "subjectId": "`+strings.Repeat("a", 257)+`"}`).refused(http.StatusBadRequest, "subjectId: must be 1 to 256 bytes")
}

func TestASchemesPayloadsAreReadAsPeopleTypeThem(t *testing.T) {
	c := start(t)
	c.post("/api/Scheme", `{"id": "acme", "payloads": "encrypted"}`).refused(http.StatusBadRequest, "neither inline nor sealed")
	require.Equal(t, events.PayloadsSealed, read[events.Scheme](c.post("/api/Scheme", `{"id": "acme", "payloads": " Sealed "}`)).Payloads)
	require.Equal(t, events.PayloadsSealed, read[events.Scheme](c.do(http.MethodPatch, "/api/Scheme/acme", `{"name": "Acme"}`)).Payloads)
	require.Equal(t, events.PayloadsInline, read[events.Scheme](c.do(http.MethodPatch, "/api/Scheme/acme", `{"payloads": null}`)).Payloads)
}
