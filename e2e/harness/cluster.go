package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	natsconf "github.com/hookline/hookline/deploy/nats"
	"github.com/hookline/hookline/internal/porttest"
)

// ServicesPassword is that of the user hookline in a cluster.
const ServicesPassword = "services-password-of-the-tests"

// Cluster describes three nodes that run on the configuration in deploy/nats.
type Cluster struct {
	// Disks, if given, hold each node's store.
	Disks [3]*Disk
	// Via, if set, returns the address by which one node dials another's.
	Via func(from, to int, address string) string
	// Oldest runs the oldest nats-server that Hookline accepts.
	Oldest bool
	// Limits is the content of the block jetstream { limits }.
	Limits string
	// Accounts, if set, replaces accounts.conf.
	Accounts string
}

// StartCluster returns three nodes that may not have elected a leader yet, and the URL of all for the user hookline.
func StartCluster(t testing.TB) (nodes []*NATS, url string) {
	t.Helper()
	nodes = Cluster{}.Start(t)
	return nodes, ServicesURL(nodes...)
}

// ServicesURL names nodes that have been started, for the user hookline.
func ServicesURL(nodes ...*NATS) string {
	var addresses []string
	for _, node := range nodes {
		addresses = append(addresses, node.Address())
	}
	return NATSURL("hookline", ServicesPassword, addresses...)
}

// Start runs the nodes, which are named n0, n1 and n2.
func (c Cluster) Start(t testing.TB) []*NATS {
	t.Helper()
	nodes := c.New(t)
	for _, node := range nodes {
		node.Start()
	}
	return nodes
}

// New is [Cluster.Start] without the start.
func (c Cluster) New(t testing.TB) (nodes []*NATS) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(config, []byte(strings.Replace(natsconf.Node, "jetstream {", "jetstream {\n  limits {"+c.Limits+"}", 1)), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(config), "accounts.conf"), []byte(cmp.Or(c.Accounts, natsconf.Accounts)), 0o600))
	listen := []string{porttest.Address(t), porttest.Address(t), porttest.Address(t)}
	binary := natsServer
	if c.Oldest {
		binary = oldestNATS
	}
	for i, disk := range c.Disks {
		monitor := porttest.Address(t)
		_, port, _ := net.SplitHostPort(monitor)
		args := []string{"--config", config, "--store_dir", t.TempDir(), "--http_port", port}
		if disk != nil {
			args[3] = disk.Dir
		}
		if c.Via != nil {
			// Nodes pass each other's addresses on, and would otherwise find a way round.
			args = append(args, "--cluster_advertise", strings.TrimPrefix(Refusing(t), "http://"))
		}
		nodes = append(nodes, newNATS(&NATS{Monitor: "http://" + monitor, t: t, disk: disk, binary: binary, env: []string{
			fmt.Sprint("NATS_NAME=n", i), "NATS_CLUSTER_LISTEN=" + listen[i], "NATS_ROUTES=" + c.routes(i, listen), "NATS_ROUTE_PASSWORD=route",
			"HOOKLINE_NATS_PASSWORD=" + ServicesPassword,
			"HOOKLINE_NATS_PUBLISHER_PASSWORD=" + PublisherPassword, "HOOKLINE_NATS_AUDITOR_PASSWORD=" + AuditorPassword,
		}}, args...))
	}
	return nodes
}

func (c Cluster) routes(from int, listen []string) string {
	var urls []string
	for to, address := range listen {
		if to == from {
			continue
		}
		if c.Via != nil {
			address = c.Via(from, to, address)
		}
		urls = append(urls, NATSURL("route", "route", address))
	}
	list, _ := json.Marshal(urls) // Strings cannot fail.
	return string(list)
}

// Address is the client port's host:port.
func (n *NATS) Address() string { return strings.TrimPrefix(n.URL, "nats://") }

// NATSURL names servers, each a host:port, for one user.
func NATSURL(user, password string, addresses ...string) string {
	prefix := "nats://" + user + ":" + password + "@"
	return prefix + strings.Join(addresses, ","+prefix)
}
