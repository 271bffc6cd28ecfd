package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	natsconf "github.com/hookline/hookline/deploy/nats"
)

const clusterNodes = 3

// cluster is stock NATS servers on loopback, with the configuration that Hookline ships.
type cluster struct {
	dir   string
	nodes []*exec.Cmd
}

// startOnCluster returns a server whose stop ends the cluster too.
func (b *bench) startOnCluster(ctx context.Context) (s *server, err error) {
	c := &cluster{}
	if c.dir, err = os.MkdirTemp("", "hookline-bench-nats-"); err != nil {
		return nil, err
	}
	url, err := c.start(ctx)
	if err == nil {
		s, err = b.startWith(ctx, "--nats-url", url, "--replicas", strconv.Itoa(clusterNodes))
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	s.cluster = c
	if err := s.awaitReady(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// start returns before the nodes have elected a leader.
func (c *cluster) start(ctx context.Context) (url string, err error) {
	binary, err := c.build(ctx)
	if err != nil {
		return "", err
	}
	config := filepath.Join(c.dir, "nats.conf")
	if err := errors.Join(
		os.WriteFile(config, []byte(natsconf.Node), 0o600),
		os.WriteFile(filepath.Join(c.dir, "accounts.conf"), []byte(natsconf.Accounts), 0o600),
	); err != nil {
		return "", err
	}
	addresses, err := freeAddresses(2 * clusterNodes)
	if err != nil {
		return "", err
	}
	clients, peers := addresses[:clusterNodes], addresses[clusterNodes:]
	for i := range clusterNodes {
		name := fmt.Sprint("n", i)
		host, port, _ := strings.Cut(clients[i], ":")
		routes, _ := json.Marshal(slices.Delete(natsURLs("route", peers), i, i+1)) // Strings cannot fail.
		node := exec.CommandContext(ctx, binary, "--config", config, "--store_dir", filepath.Join(c.dir, name), "--addr", host, "--port", port,
			"--log", filepath.Join(c.dir, name+".log"))
		node.Stderr = os.Stderr // With --log, only what stops it from starting.
		node.Env = append(node.Environ(), "NATS_NAME="+name, "NATS_CLUSTER_LISTEN="+peers[i], "NATS_ROUTES="+string(routes), "NATS_ROUTE_PASSWORD="+secret,
			"HOOKLINE_NATS_PASSWORD="+secret, "HOOKLINE_NATS_PUBLISHER_PASSWORD="+secret, "HOOKLINE_NATS_AUDITOR_PASSWORD="+secret)
		if err := node.Start(); err != nil {
			return "", err
		}
		c.nodes = append(c.nodes, node)
	}
	return strings.Join(natsURLs("hookline", clients), ","), nil
}

// startSingle runs one server that has no accounts, and is no cluster.
func (c *cluster) startSingle(ctx context.Context) (url string, err error) {
	binary, err := c.build(ctx)
	if err != nil {
		return "", err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(addresses[0], ":")
	node := exec.CommandContext(ctx, binary, "--jetstream", "--store_dir", c.dir, "--addr", host, "--port", port)
	if err := node.Start(); err != nil {
		return "", err
	}
	c.nodes = append(c.nodes, node)
	return "nats://" + addresses[0], nil
}

func (c *cluster) build(ctx context.Context) (binary string, err error) {
	binary = filepath.Join(c.dir, "nats-server")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/nats-io/nats-server/v2")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build nats-server, which works only inside the repository: %w: %s", err, output)
	}
	return binary, nil
}

func (c *cluster) stop() {
	for _, node := range c.nodes {
		kill(node)
	}
	_ = os.RemoveAll(c.dir)
}

func natsURLs(user string, addresses []string) (urls []string) {
	for _, address := range addresses {
		urls = append(urls, "nats://"+user+":"+secret+"@"+address)
	}
	return urls
}

// freeAddresses holds each open until it has all, so that they differ.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", anyPort)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
