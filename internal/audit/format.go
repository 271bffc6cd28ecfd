package audit

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/policy"
)

// Each line of an export is
//
//	{"hash":"<64 hex digits>","line":<number>,"<kind>":<value>}
//
// where the hash is the SHA-256 of the previous line's hash, in hex, and of all
// that follows this line's own. The first line's previous hash is that of the
// export which it continues, or empty.
const (
	formatVersion = 1
	linePrefix    = `{"hash":"`
	hashEnd       = len(linePrefix) + 2*sha256.Size
	// signedPrefix keeps a signature from meaning anything elsewhere.
	signedPrefix  = "hookline-audit-1:"
	byteOrderMark = "\uFEFF"
)

// line has one of its values set. An export is a header, then facts and the
// policies that they name, then a summary and a signature.
type line struct {
	Number    int            `json:"line"`
	Header    *Header        `json:"header"`
	Policy    *policyLine    `json:"policy"`
	Fact      jsontext.Value `json:"fact"`
	Summary   *Summary       `json:"summary"`
	Signature []byte         `json:"signature"`
}

// Header says what an export holds.
type Header struct {
	Format int `json:"format"`
	// Record tells one installation's record from another's.
	Record      string    `json:"record"`
	PublicKey   PublicKey `json:"publicKey"`
	CreatedDate time.Time `json:"createdDate"`
	// Actor is the token that asked for the export.
	Actor           string    `json:"actor"`
	Selection       Selection `json:"selection"`
	WithoutPayloads bool      `json:"withoutPayloads"`
	// Through is the record's last position when the export began.
	Through  uint64 `json:"through"`
	Previous *Link  `json:"previous,omitzero"`
}

// Summary says what was known only at an export's end.
type Summary struct {
	Facts int `json:"facts"`
	// PurgedThrough is the last position that retention had swept.
	PurgedThrough uint64 `json:"purgedThrough"`
}

type policyLine struct {
	Revision string        `json:"revision"`
	Rules    policy.Policy `json:"rules"`
}

// Link names an export, and says which facts the one that continues it leaves out.
type Link struct {
	Record string `json:"record"`
	// Hash is that of the export's last line.
	Hash        string    `json:"hash"`
	Through     uint64    `json:"through"`
	Until       time.Time `json:"until,omitzero"`
	CreatedDate time.Time `json:"createdDate"`
}

func (l *Link) holds(position uint64, at time.Time) bool {
	return l != nil && position <= l.Through && (l.Until.IsZero() || !at.After(l.Until))
}

// Token returns l as it travels in a query.
func (l Link) Token() string {
	encoded, _ := json.Marshal(l) // Its times were read from JSON.
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// ParseLink reverses [Link.Token].
func ParseLink(token string) (*Link, error) {
	var l Link
	encoded, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(encoded, &l) != nil || len(l.Hash) != 2*sha256.Size {
		return nil, fmt.Errorf("%.40q does not name an export; `hookline audit export --after FILE` makes this value", token)
	}
	return &l, nil
}

func chainHash(previous string, rest []byte) string {
	hash := sha256.New()
	hash.Write([]byte(previous))
	hash.Write(rest)
	return hex.EncodeToString(hash.Sum(nil))
}

// appendRest appends what follows a line's hash.
func appendRest(to []byte, number int, kind string, value []byte) []byte {
	return fmt.Appendf(to, `","line":%d,%q:%s}`, number, kind, value)
}
