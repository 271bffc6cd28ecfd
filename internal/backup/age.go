package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
)

// ageMagic begins every file that age has encrypted.
const ageMagic = "age-encryption.org/"

// Errors of an encrypted archive.
var (
	ErrNoIdentity    = errors.New("the backup is encrypted")
	ErrWrongIdentity = errors.New("the backup was encrypted for another key")
)

// Save copies an archive as [Verify] reads it. With recipients, it is encrypted for each of them with age.
func Save(to io.Writer, archive io.Reader, recipients []age.Recipient) (Manifest, error) {
	if len(recipients) == 0 {
		return Verify(io.TeeReader(archive, to))
	}
	encrypted, err := age.Encrypt(to, recipients...)
	if err != nil {
		return Manifest{}, fmt.Errorf("encrypt the backup: %w", err)
	}
	m, err := Verify(io.TeeReader(archive, encrypted))
	if err != nil {
		return m, err
	}
	return m, encrypted.Close()
}

// IsEncrypted looks at a file's first bytes alone.
func IsEncrypted(file io.ReaderAt) bool {
	start := make([]byte, len(ageMagic))
	_, _ = file.ReadAt(start, 0) // What is missing does not match.
	return string(start) == ageMagic
}

// open returns the archive in a file, decrypted if it needs that.
func (t Target) open(file io.Reader) (io.Reader, error) {
	archive := bufio.NewReader(file)
	if start, _ := archive.Peek(len(ageMagic)); string(start) != ageMagic {
		return archive, nil
	}
	if len(t.Identities) == 0 {
		return nil, ErrNoIdentity
	}
	decrypted, err := age.Decrypt(archive, t.Identities...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, ErrWrongIdentity
	}
	if err == nil {
		archive = bufio.NewReader(decrypted)
		_, err = archive.Peek(1) // Or damage to the first chunk would read as a file of another kind.
	}
	if err != nil {
		return nil, fmt.Errorf("the backup is cut off or damaged: %w", err)
	}
	return archive, nil
}
