package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

var (
	services = []string{"ingest", "dispatcher", "projector", "query", "notifier"}
	// busyStreams are those that every delivery or retry depends on.
	busyStreams = []string{events.EventsStream, events.LogStream, broker.RetryStream, broker.ProgressStream, "KV_" + broker.LeaseBucket}
)

// world is three NATS nodes, PostgreSQL, three dispatchers and two copies of each other service, with a proxy in each link to or within NATS.
type world struct {
	t        *testing.T
	nodes    []*node
	postgres *viewstest.Postgres
	copies   []*serviceCopy
	js       jetstream.JetStream
	// hit lists the services that have a fault in this round.
	hit []string
}

type node struct {
	*harness.NATS
	name    string
	disk    *harness.Disk
	monitor *harness.Client
	// routes lead to and from the other nodes.
	routes links
}

type serviceCopy struct {
	*harness.Server
	service, name string
	links         links
	// down keeps publishers away from a port that is no longer this copy's.
	down atomic.Bool
}

func startNodes(t *testing.T, diskSize int64) (nodes []*node) {
	cluster := harness.Cluster{Via: func(from, to int, address string) string {
		link := newLink(t, address)
		nodes[from].routes, nodes[to].routes = append(nodes[from].routes, link), append(nodes[to].routes, link)
		return link.Listen
	}}
	for i := range cluster.Disks {
		cluster.Disks[i] = harness.NewDisk(t, diskSize)
		nodes = append(nodes, &node{name: fmt.Sprint("n", i), disk: cluster.Disks[i]})
	}
	for i, started := range cluster.Start(t) {
		nodes[i].NATS, nodes[i].monitor = started, harness.NewClient(t, started.Monitor, "")
	}
	return nodes
}

func newWorld(t *testing.T, diskSize int64) *world {
	w := &world{t: t, postgres: viewstest.StartPostgres(t), nodes: startNodes(t, diskSize)}
	mail := smtptest.Start(t, smtptest.Config{})
	for i, service := range append(slices.Repeat(services, 2), "dispatcher") {
		c := &serviceCopy{service: service, name: fmt.Sprint(service, "-", i/len(services))}
		var addresses []string
		for _, n := range w.nodes {
			link := newLink(t, n.Address())
			c.links, addresses = append(c.links, link), append(addresses, link.Listen)
		}
		c.Server = harness.Start(t, harness.Raced(), harness.Flag("services", service), harness.Flag("replicas", "3"),
			harness.Flag("nats-url", harness.NATSURL("hookline", harness.ServicesPassword, addresses...)),
			harness.Flag("database-url", w.postgres.URL), harness.Flag("smtp-url", "smtp://"+mail.Addr), harness.Unaudited("the run audits once"))
		w.copies = append(w.copies, c)
	}
	w.js = w.connect("hookline", harness.ServicesPassword)
	t.Cleanup(w.keepOutput)
	return w
}

// natsURL goes through no proxy.
func (w *world) natsURL(user, password string) string {
	var addresses []string
	for _, n := range w.nodes {
		addresses = append(addresses, n.Address())
	}
	return harness.NATSURL(user, password, addresses...)
}

// connect returns a stock client that reconnects.
func (w *world) connect(user, password string) jetstream.JetStream {
	conn, err := nats.Connect(w.natsURL(user, password), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond))
	require.NoError(w.t, err)
	w.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(2*time.Second))
	require.NoError(w.t, err)
	return js
}

func (w *world) copiesOf(service string) []*serviceCopy {
	return slices.DeleteFunc(slices.Clone(w.copies), func(c *serviceCopy) bool { return c.service != service })
}

func (w *world) api() *serviceCopy { return w.copiesOf("query")[0] }

// active returns the copy that does a service's work. Of query and the dispatcher all do, and pick chooses one.
func (w *world) active(service string, pick int) (found *serviceCopy) {
	copies := w.copiesOf(service)
	if service == "query" || service == "dispatcher" {
		return copies[pick%len(copies)]
	}
	harness.Until(w.t, "an active "+service, func() bool {
		for _, found = range copies {
			if found.serves(`hookline_role_active{role="` + service + `"} 1`) {
				return true
			}
		}
		return false
	})
	return found
}

// replicas returns nil while a stream does not answer.
func (w *world) replicas(stream string) *jetstream.ClusterInfo {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
	defer cancel()
	s, err := w.js.Stream(ctx, stream)
	if err != nil {
		return nil
	}
	return s.CachedInfo().Cluster
}

func (w *world) leader(stream string) *node {
	at := -1
	harness.Until(w.t, "a leader of "+stream, func() bool {
		if group := w.replicas(stream); group != nil {
			at = slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == group.Leader })
		}
		return at >= 0
	})
	return w.nodes[at]
}

// catchUpTime allows for a leader that was cut off, which may have to wait three minutes for its successor's snapshot.
const catchUpTime = 3*time.Minute + harness.Patience

// groups returns a node's view of the cluster's metadata and of each stream.
func (n *node) groups(t require.TestingT) map[string]jetstream.ClusterInfo {
	var page struct {
		Meta     jetstream.ClusterInfo `json:"meta_cluster"`
		Accounts []struct {
			Streams []struct {
				Name    string
				Cluster jetstream.ClusterInfo
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	answer, err := n.monitor.Try("GET", "/jsz?streams=true", nil)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(answer.Body, &page))
	groups := map[string]jetstream.ClusterInfo{"the metadata": page.Meta}
	for _, account := range page.Accounts {
		for _, stream := range account.Streams {
			groups[stream.Name] = stream.Cluster
		}
	}
	return groups
}

// awaitReplicas returns once the cluster could lose any node.
func (w *world) awaitReplicas() {
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		for _, n := range w.nodes {
			groups := n.groups(t)
			require.Subset(t, slices.Collect(maps.Keys(groups)), busyStreams, n.name)
			for name, group := range groups {
				require.NotEmpty(t, group.Leader, "the leader of %s, to %s", name, n.name)
				if group.Leader == n.name {
					require.Len(t, group.Replicas, 2, name)
					require.True(t, group.Replicas[0].Current && group.Replicas[1].Current, "%s: %+v, %+v", name, group.Replicas[0], group.Replicas[1])
				}
			}
		}
	}, catchUpTime, 200*time.Millisecond, "three current replicas of everything")
}

// awaitWhole waits as an operator would before the next step: for three current replicas, every copy ready, and even shares.
func (w *world) awaitWhole() {
	w.awaitReplicas()
	for _, c := range w.copies {
		harness.Until(w.t, c.name+" to be ready", func() bool {
			require.False(w.t, c.Exited(), "%s has ended by itself", c.name)
			answer, _ := c.Try("GET", "/readyz", nil)
			return answer.Status == http.StatusOK
		})
	}
	harness.Until(w.t, "the dispatchers to own even shares", func() bool {
		return !slices.ContainsFunc(w.copiesOf("dispatcher"), func(c *serviceCopy) bool { return !c.serves("hookline_partitions_owned 4") })
	})
}

// serves reports whether the copy's metrics have this line.
func (c *serviceCopy) serves(line string) bool {
	answer, _ := c.Try("GET", "/metrics", nil)
	return strings.Contains(string(answer.Body), "\n"+line+"\n")
}

func (c *serviceCopy) start() {
	c.Start()
	c.down.Store(false)
}

func (w *world) keepOutput() {
	if *outputDir == "" {
		return
	}
	require.NoError(w.t, os.MkdirAll(*outputDir, 0o700))
	for _, c := range w.copies {
		require.NoError(w.t, os.WriteFile(filepath.Join(*outputDir, c.name+".log"), []byte(c.Output()), 0o600))
	}
	for _, n := range w.nodes {
		require.NoError(w.t, os.WriteFile(filepath.Join(*outputDir, n.name+".log"), []byte(n.Output()), 0o600))
	}
}
