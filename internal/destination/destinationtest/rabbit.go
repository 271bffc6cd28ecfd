// Package destinationtest starts receivers for tests, on loopback.
package destinationtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/porttest"
)

// rabbitServer is Debian's. The one on the PATH would change to the system's user and files.
const rabbitServer = "/usr/lib/rabbitmq/bin/rabbitmq-server"

const rabbitDefinitions = `{
	"vhosts": [{"name": "orders"}],
	"users": [
		{"name": "shop", "password": %[1]q, "tags": ""}, {"name": "reader", "password": %[1]q, "tags": ""},
		{"name": "guest", "password": "guest", "tags": ""}
	],
	"permissions": [
		{"user": "shop", "vhost": "orders", "configure": ".*", "write": ".*", "read": ".*"},
		{"user": "reader", "vhost": "orders", "configure": "", "write": "", "read": ".*"},
		{"user": "guest", "vhost": "orders", "configure": "", "write": ".*", "read": ""}
	]
}`

// rabbitConfig is in Erlang's own form, which spares the start a translation.
const rabbitConfig = `[{rabbit, [
	{tcp_listeners, [{"127.0.0.1", %s}]}, {ssl_listeners, [{"127.0.0.1", %s}]}, {ssl_options, [{certfile, %q}, {keyfile, %q}]},
	{load_definitions, %q}, {max_message_size, 524288}, {handshake_timeout, 120000}, {ssl_handshake_timeout, 120000}, {disk_free_limit, 1000000}
]}].`

// Rabbit is one RabbitMQ node with an epmd of its own. In its virtual host orders, the user shop may do anything, reader only read, and guest only write.
type Rabbit struct {
	Address, SecureAddress string
	// Identity is what it shows at SecureAddress.
	Identity certstest.Identity

	dir, password string
	env           []string
	node          *process
}

// StartRabbit gives shop and reader the password. Outside CI it skips the test if RabbitMQ is not installed.
func StartRabbit(t *testing.T, password string) *Rabbit {
	if _, err := os.Stat(rabbitServer); err != nil && os.Getenv("CI") != "true" {
		t.Skip("rabbitmq-server is not installed")
	}
	q := &Rabbit{Address: porttest.Address(t), SecureAddress: porttest.Address(t), Identity: certstest.New(t), dir: t.TempDir(), password: password}
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(q.dir, name), []byte(text), 0o600))
		return filepath.Join(q.dir, name)
	}
	definitions, epmd := write("definitions.json", fmt.Sprintf(rabbitDefinitions, password)), porttest.Address(t)
	q.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + q.dir, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + port(epmd),
		// These hold for the helper that the node starts, too. One scheduler that never spins leaves the CPU to other tests.
		"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_DIST_PORT=" + port(porttest.Address(t)), "RABBITMQ_SERVER_ERL_ARGS=+P 65536",
		"RABBITMQ_MNESIA_BASE=" + q.dir, "RABBITMQ_LOG_BASE=" + q.dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_CONF_ENV_FILE=" + filepath.Join(q.dir, "none"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + write("plugins", "[]."),
		"RABBITMQ_CONFIG_FILE=" + write("rabbitmq.config", fmt.Sprintf(rabbitConfig, port(q.Address), port(q.SecureAddress), q.Identity.CertFile, q.Identity.KeyFile, definitions)),
	}
	t.Cleanup(q.spawn(t, "epmd").kill)
	q.await(t, epmd)
	t.Cleanup(func() {
		if q.node.kill(); t.Failed() {
			output, _ := os.ReadFile(filepath.Join(q.dir, "output"))
			t.Logf("RabbitMQ's last words:\n%s", output[max(0, len(output)-4096):])
		}
	})
	q.start(t)
	return q
}

// process is a group of them, which also ends if the test's own process dies.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func (q *Rabbit) spawn(t *testing.T, program string) *process {
	output, err := os.OpenFile(filepath.Join(q.dir, "output"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	defer output.Close()
	p := &process{exec.Command("sh", "-c", `exec 3<&0; (read -r _ <&3; kill -KILL 0) & "$0"; kill -KILL 0`, program), make(chan struct{})}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = q.env, q.dir, output, output, &syscall.SysProcAttr{Setpgid: true}
	_, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	if !p.ended() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
	<-p.done
}

func (q *Rabbit) start(t *testing.T) {
	q.node = q.spawn(t, rabbitServer)
	q.await(t, q.Address)
	q.await(t, q.SecureAddress)
	require.False(t, q.node.ended(), "RabbitMQ did not start")
}

func (q *Rabbit) await(t *testing.T, address string) {
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return (err == nil && conn.Close() == nil) || (q.node != nil && q.node.ended())
	}, 8*time.Minute, 100*time.Millisecond, "a listener on %s", address)
}

// Restart gives the node no time to save anything.
func (q *Rabbit) Restart(t *testing.T) {
	q.node.kill()
	q.start(t)
}

// Connect signs in as shop.
func (q *Rabbit) Connect(t *testing.T) *amqp.Channel {
	conn, err := amqp.Dial("amqp://shop:" + q.password + "@" + q.Address + "/orders")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel
}
