package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server"
)

// startServer is servertest for the examples, which have no *testing.T.
func startServer() (s *server.Server, stop func()) {
	dir, err := os.MkdirTemp("", "hookline-example-")
	check(err)
	var settings server.Settings
	check(kong.ApplyDefaults(&settings))
	settings.DataDir, settings.Listen, settings.NATSListen = dir, "127.0.0.1:0", "127.0.0.1:0"
	settings.AllowNetworks, settings.Durability, settings.DefaultPolicy = []string{"127.0.0.0/8"}, "os", "github"
	ctx, cancel := context.WithCancel(context.Background())
	s, err = server.Open(ctx, settings, "example", zerolog.Nop())
	check(err)
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	return s, func() {
		cancel()
		check(<-ended)
		check(os.RemoveAll(dir))
	}
}

func startServerWithAnExhaustedLog() (api *client.Client, stop func()) {
	s, stopServer := startServer()
	receiver := httptest.NewServer(http.NotFoundHandler())
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	api, err := client.New(client.Config{URL: s.URL, Token: s.Credentials.AdminToken})
	check(err)
	_, err = api.CreateWebhook(ctx, client.WebhookInput{URL: receiver.URL})
	check(err)
	_, err = api.Publish(ctx, client.Event{ID: "order-1042", Type: "order.created", Data: []byte("{}")})
	check(err)
	for ; ; time.Sleep(10 * time.Millisecond) {
		page, err := api.ListLogs(ctx, client.Query{Filters: "status==exhausted"})
		if check(err); len(page.Items) > 0 {
			return api, func() { stopServer(); receiver.Close() }
		}
	}
}
