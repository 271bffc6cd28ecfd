package registry

import (
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// AdminActor is how facts name the admin token.
const AdminActor = "admin"

// actorID finds a token's id in an actor.
var actorID = regexp.MustCompile(` \(([0-9a-f-]{36})\)`)

// Actor returns how facts name a token. Its id and its maker keep one called "admin" apart from [AdminActor].
func Actor(t events.Token) string {
	// An id in a name gets other brackets, or one token could pass for another.
	actor := actorID.ReplaceAllString(t.Name, " [$1]") + " (" + t.ID.String() + ")"
	if maker := t.CreatedBy; maker != nil {
		actor += ", made by " + maker.Name + " (" + maker.ID.String() + ")"
	}
	return actor
}

// IsActor reports whether who names the token that acted: by its id, its name or the whole of actor, in any letter case.
// "admin" names the admin token alone.
func IsActor(actor, who string) bool {
	at := actorID.FindStringSubmatchIndex(actor)
	if at == nil || strings.EqualFold(who, AdminActor) {
		return strings.EqualFold(who, actor)
	}
	if id, err := uuid.Parse(who); err == nil {
		return id.String() == actor[at[2]:at[3]]
	}
	return strings.EqualFold(who, actor[:at[0]]) || strings.EqualFold(who, actor[:at[1]]) || strings.EqualFold(who, actor)
}
