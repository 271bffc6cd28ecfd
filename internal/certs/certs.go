// Package certs turns PEM files into TLS configurations.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// reloadInterval is how long a renewed certificate may go unnoticed.
const reloadInterval = 5 * time.Second

// Server returns a listener's configuration, or nil if neither file is named.
func Server(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil //nolint:nilnil // No TLS.
	}
	current, err := watch(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current(), nil },
	}, nil
}

// Client trusts the authorities in caFile beside the system's, and shows a
// certificate to servers that ask for one of its authority's. It returns nil if no file is named.
func Client(caFile, certFile, keyFile string) (*tls.Config, error) {
	if caFile == "" && certFile == "" && keyFile == "" {
		return nil, nil //nolint:nilnil // The defaults.
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile) //nolint:gosec // The operator names the file.
		if err != nil {
			return nil, err
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("read the system's authorities: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
		}
	}
	if certFile == "" && keyFile == "" {
		return config, nil
	}
	current, err := watch(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if certificate := current(); request.SupportsCertificate(certificate) == nil {
			return certificate, nil
		}
		return &tls.Certificate{}, nil
	}
	return config, nil
}

// watch keeps the last good pair while a renewal has replaced only one of its files.
func watch(certFile, keyFile string) (current func() *tls.Certificate, err error) {
	if certFile == "" || keyFile == "" {
		return nil, errors.New("give both a certificate and its key")
	}
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	pair, read := &first, time.Now()
	return func() *tls.Certificate {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) >= reloadInterval {
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				pair = &renewed
			}
			read = time.Now()
		}
		return pair
	}, nil
}
