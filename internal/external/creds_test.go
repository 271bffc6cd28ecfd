package external_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/external"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestACredentialsFileSignsInToAnOperatorsAccount(t *testing.T) {
	operator, resolver := must(nkeys.CreateOperator()), &server.MemAccResolver{}
	newAccount := func(tiers jwt.JetStreamTieredLimits) nkeys.KeyPair {
		account := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(account.PublicKey()))
		claims.Limits.JetStreamTieredLimits = tiers
		require.NoError(t, resolver.Store(claims.Subject, must(claims.Encode(operator))))
		return account
	}
	options := &server.Options{
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: resolver, SystemAccount: must(newAccount(nil).PublicKey()),
	}
	address := run(t, options)
	inspect := func(account nkeys.KeyPair) error {
		user, file := must(nkeys.CreateUser()), filepath.Join(t.TempDir(), "user.creds")
		creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
		require.NoError(t, os.WriteFile(file, creds, 0o600))
		_, err := (&external.Flags{NATSURL: address, NATSCreds: file, Replicas: 1}).Inspect(t.Context())
		return err
	}
	unlimited := jwt.JetStreamLimits{DiskStorage: -1, Streams: -1, Consumer: -1}
	require.NoError(t, inspect(newAccount(jwt.JetStreamTieredLimits{"R1": unlimited})))
	require.ErrorContains(t, inspect(newAccount(jwt.JetStreamTieredLimits{"R3": unlimited})), "no tier for streams of 1 replicas")
	require.ErrorContains(t, inspect(must(nkeys.CreateAccount())), "refused the credentials")
	err := inspect(newAccount(nil))
	require.ErrorContains(t, err, "needs JetStream on")
	require.False(t, external.NotReady(err))
}
