package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files that hold secrets, both with mode 0600.
const (
	CredentialsFile = "credentials.json"
	clientFile      = "client.json"
)

// Credentials are the secrets that a server generates unless it is given them.
type Credentials struct {
	AdminToken        string `json:"adminToken,omitempty"`
	PublisherPassword string `json:"natsPublisherPassword,omitempty"`
	AuditorPassword   string `json:"natsAuditorPassword,omitempty"`
	EncryptionKey     string `json:"encryptionKey,omitempty"`
}

// Complete fills in what given lacks, from the directory or else by generating
// it. Only generated values are stored, so a given key never lies beside the data.
func (d *Dir) Complete(given Credentials) (_ Credentials, generated bool, err error) {
	path := filepath.Join(d.Path, CredentialsFile)
	stored, err := d.Generated()
	if err != nil {
		return given, false, err
	}
	for field, kept := range map[*string]*string{
		&given.AdminToken: &stored.AdminToken, &given.EncryptionKey: &stored.EncryptionKey,
		&given.PublisherPassword: &stored.PublisherPassword, &given.AuditorPassword: &stored.AuditorPassword,
	} {
		if *field != "" {
			continue
		}
		if *kept == "" {
			*kept, generated = rand.Text()+rand.Text(), true
		}
		*field = *kept
	}
	if generated {
		err = writeJSON(path, stored)
	}
	return given, generated, err
}

// Generated returns the credentials that the directory holds.
func (d *Dir) Generated() (stored Credentials, _ error) {
	if err := readJSON(filepath.Join(d.Path, CredentialsFile), &stored); !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	return stored, nil
}

// ForgetKey removes the generated encryption key, if it is this one.
func (d *Dir) ForgetKey(key string) error {
	stored, err := d.Generated()
	if err != nil || key == "" || stored.EncryptionKey != key {
		return err
	}
	stored.EncryptionKey = ""
	return writeJSON(filepath.Join(d.Path, CredentialsFile), stored)
}

// Client is how a command beside the directory reaches its running server.
type Client struct {
	URL string `json:"url"`
	// Token has the admin's rights, until the server stops.
	Token string `json:"token"`
}

// WriteClient tells local commands where the server is.
func (d *Dir) WriteClient(c Client) error { return writeJSON(filepath.Join(d.Path, clientFile), c) }

// ReadClient returns what the last server in a directory wrote. It takes no lock.
func ReadClient(dir string) (c Client, err error) {
	err = readJSON(filepath.Join(dir, clientFile), &c)
	return c, err
}

func readJSON[T Credentials | Client](path string, into *T) error {
	content, err := os.ReadFile(path) //nolint:gosec // The operator's own directory.
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func writeJSON[T Credentials | Client](path string, value T) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return write(path, append(content, '\n'))
}
