// Package natsconf holds the configuration of a NATS cluster for Hookline. The
// embedded server reads the same accounts, so the two cannot drift apart.
package natsconf

import _ "embed"

// Accounts is accounts.conf.
//
//go:embed accounts.conf
var Accounts string

// Node is nats.conf, which includes accounts.conf from beside it.
//
//go:embed nats.conf
var Node string
