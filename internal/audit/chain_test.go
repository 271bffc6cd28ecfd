package audit

import (
	"bytes"
	"crypto/ed25519"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// sample has eight lines: a header, a policy, four facts, a summary and a signature.
func sample(t *testing.T, key ed25519.PrivateKey) (file []byte, lines []string) {
	s := newStory(rules(t, ""))
	s.try(0, 500)
	s.try(10*second, 200)
	s.end(10*second, events.Delivered)
	file = sealed(t, key, s.facts, s.rules)
	return file, slices.Collect(strings.Lines(string(file)))
}

func TestDamageIsNamedByItsLine(t *testing.T) {
	_, lines := sample(t, testKey)
	expect := func(changed []string, line int, reason string) {
		t.Helper()
		report := check(t, []byte(strings.Join(changed, "")))
		require.False(t, report.Passed())
		require.Equal(t, line, report.Damage.Line, report.Damage)
		require.Contains(t, report.Damage.Reason, reason)
	}
	expect(nil, 1, "empty")
	expect([]string{`{"specversion":"1.0"}`}, 1, "not the header")
	for i := range lines {
		expect(slices.Insert(slices.Clone(lines), i, lines[i]), i+2, "added")
		if i+1 < len(lines) {
			expect(slices.Delete(slices.Clone(lines), i, i+1), i+1, "missing")
			expect(slices.Concat(lines[:i], []string{lines[i+1], lines[i]}, lines[i+2:]), i+1, "reordered")
			expect(lines[:i+1], i+1, "cut off")
			expect(append(slices.Clone(lines[:i+1]), lines[i+1][:100]), i+2, "cut off")
		}
	}
}

func TestEveryChangedByteIsFound(t *testing.T) {
	file, _ := sample(t, testKey)
	for at := range file {
		changed := slices.Clone(file)
		changed[at] ^= 1
		damage := check(t, changed).Damage
		require.NotNil(t, damage, "byte %d", at)
		require.Equal(t, bytes.Count(file[:at], []byte("\n"))+1, damage.Line, "byte %d", at)
	}
}

func TestHashesMadeAnewFailAtTheSignature(t *testing.T) {
	for old, forged := range map[string]string{`"statusCode":500`: `"statusCode":200`, `"line":8,`: `"line":8,"fact":{},`} {
		_, lines := sample(t, testKey)
		var file, hash string
		for _, text := range lines {
			rest := strings.Replace(strings.TrimSpace(text)[hashEnd:], old, forged, 1)
			hash = chainHash(hash, []byte(rest))
			file += linePrefix + hash + rest + "\n"
		}
		require.ErrorContains(t, check(t, []byte(file)).Damage, "line 8: the signature does not match")
	}
}

func TestAPinnedKeyRefusesAnotherSigner(t *testing.T) {
	var pinned PublicKey
	require.NoError(t, pinned.UnmarshalText([]byte("\uFEFF "+PublicHalf(testKey).String()+"\r\n")))
	require.Error(t, new(PublicKey).UnmarshalText([]byte("AAAA")))
	for passes, key := range map[bool]ed25519.PrivateKey{true: testKey, false: ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))} {
		file, _ := sample(t, key)
		report, err := Verify(t.Context(), &pinned, File{"a", bytes.NewReader(file)})
		require.NoError(t, err)
		require.Equal(t, passes, report.Passed())
	}
}

func TestAFileSavedByAnEditorStillVerifies(t *testing.T) {
	file, _ := sample(t, testKey)
	saved := "\uFEFF" + strings.ReplaceAll(string(file), "\n", "\r\n") + "\r\n"
	require.Equal(t, check(t, file), check(t, []byte(saved)))
	require.True(t, check(t, file).Passed())
}

func TestAFailedReadIsNotCalledDamage(t *testing.T) {
	file, _ := sample(t, testKey)
	_, err := Verify(t.Context(), nil, File{"a", io.MultiReader(bytes.NewReader(file[:500]), iotest.ErrReader(io.ErrNoProgress))})
	require.ErrorIs(t, err, io.ErrNoProgress)
}
