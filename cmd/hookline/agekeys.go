package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
)

const secretKeyPrefix = "AGE-SECRET-KEY-" //nolint:gosec // Only how one begins.

// readRecipients takes public keys, and files that hold one on each line. No error quotes either, since it could be a secret key.
func readRecipients(given []string) (all []age.Recipient, _ error) {
	for _, value := range given {
		text, err := keyText("--recipient", value)
		if err != nil {
			return nil, err
		}
		if strings.Contains(strings.ToUpper(text), secretKeyPrefix) {
			return nil, usagef("--recipient: that is a secret key; give its public key, which begins with age1 and which `age-keygen -y FILE` prints")
		}
		recipients, err := age.ParseRecipients(strings.NewReader(strings.ToLower(text)))
		if err != nil {
			return nil, usagef("--recipient: not a public key of age, which begins with age1, or a file of such keys: %v", err)
		}
		all = append(all, recipients...)
	}
	return all, nil
}

// readIdentities takes files as age-keygen writes them, and secret keys themselves.
func readIdentities(given []string) (all []age.Identity, _ error) {
	for _, value := range given {
		text, err := keyText("--identity", value)
		if err != nil {
			return nil, err
		}
		identities, err := age.ParseIdentities(strings.NewReader(strings.ToUpper(text)))
		if err != nil {
			return nil, usagef("--identity: not a secret key of age, which begins with %s, or a file of such keys without a passphrase: %v", secretKeyPrefix, err)
		}
		all = append(all, identities...)
	}
	return all, nil
}

// keyText returns the lines of the file that value names, or else value itself if it can be a key, without the spaces around them.
func keyText(flag, value string) (string, error) {
	value = strings.TrimSpace(value)
	content, err := os.ReadFile(filepath.Clean(value))
	if upper := strings.ToUpper(value); err != nil && (strings.HasPrefix(upper, "AGE1") || strings.HasPrefix(upper, "SSH-") || strings.Contains(upper, secretKeyPrefix)) {
		content, err = []byte(value), nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", usagef("%s: neither a key of age nor a file that can be read: %v", flag, failure.Err)
	}
	var text strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String(), err
}
