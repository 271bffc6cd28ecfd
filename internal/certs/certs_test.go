package certs_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/certs"
	"github.com/hookline/hookline/internal/certs/certstest"
)

func TestARenewedCertificateIsTakenUpOnceBothFilesAreThere(t *testing.T) {
	old, renewed := certstest.New(t), certstest.New(t)
	synctest.Test(t, func(t *testing.T) {
		config, err := certs.Server(old.CertFile, old.KeyFile)
		require.NoError(t, err)
		later := func() [][]byte {
			time.Sleep(time.Minute)
			served, err := config.GetCertificate(nil)
			require.NoError(t, err)
			return served.Certificate
		}
		require.NoError(t, os.Rename(renewed.CertFile, old.CertFile))
		require.Equal(t, old.Pair.Certificate, later())
		require.NoError(t, os.Rename(renewed.KeyFile, old.KeyFile))
		require.Equal(t, renewed.Pair.Certificate, later())
	})
}

func TestAFileOfNoAuthoritiesIsRefused(t *testing.T) {
	_, err := certs.Client(certstest.New(t).KeyFile, "", "")
	require.ErrorContains(t, err, "holds no certificate")
}
