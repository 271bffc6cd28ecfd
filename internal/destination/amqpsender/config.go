package amqpsender

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hookline/hookline/internal/registry"
)

const heartbeat = 20 * time.Second

// configFor signs in with the URL's credentials. Without any, it offers the webhook's certificate, and then AMQP's usual guest.
func configFor(hook *registry.Webhook, name string) amqp.Config {
	broker := hook.Broker()
	config := amqp.Config{Vhost: broker.VHost, Locale: "en_US", FrameSize: maxFrame, Heartbeat: heartbeat, Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName(name)
	offer := func(way amqp.Authentication) {
		config.SASL = append(config.SASL, toldOfRefusal{way, config.Properties})
	}
	if broker.User != "" || broker.Password != "" {
		offer(&amqp.PlainAuth{Username: broker.User, Password: broker.Password})
		return config
	}
	if hook.TLS != nil && hook.TLS.Certificate != "" {
		offer(&amqp.ExternalAuth{})
	}
	offer(&amqp.PlainAuth{Username: "guest", Password: "guest"})
	return config
}

// toldOfRefusal asks RabbitMQ to say that it refuses a login. Otherwise it waits three seconds and hangs up, as a failing broker might.
// The library overwrites the capabilities that it is given, and calls Response between that and sending them.
type toldOfRefusal struct {
	amqp.Authentication
	properties amqp.Table
}

func (t toldOfRefusal) Response() string {
	if capabilities, ok := t.properties["capabilities"].(amqp.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return t.Authentication.Response()
}
