package client_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/signature"
)

// An event travels from a publisher to a receiver that verifies it.
func Example() {
	server, stop := startServer() // Stands for a running `hookline serve`.
	defer stop()
	ctx := context.Background()
	api, err := client.New(client.Config{URL: server.URL, Token: server.Credentials.AdminToken})
	check(err)

	secret := signature.NewSecret(signature.Standard)
	verifier, err := client.NewVerifier(secret)
	check(err)
	arrived := make(chan string, 1)
	receiver := httptest.NewServer(verifier.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- r.Header.Get("Hookline-Event-Type") + " " + string(body)
	})))
	defer receiver.Close()

	_, err = api.CreateWebhook(ctx, client.WebhookInput{URL: receiver.URL, EventTypes: []string{"order.*"}, Secret: secret})
	check(err)
	_, err = api.Publish(ctx, client.Event{ID: "order-1042", Type: "order.created", Data: []byte(`{"total": 120}`)})
	check(err)
	fmt.Println(<-arrived)
	// Output: order.created {"total": 120}
}

func ExampleNATSPublisher() {
	server, stop := startServer() // Stands for a running `hookline serve`.
	defer stop()
	conn, err := nats.Connect(server.NATSAddr, nats.UserInfo("publisher", server.Credentials.PublisherPassword))
	check(err)
	defer conn.Close()
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{Scheme: "default"})
	check(err)

	order := client.Event{ID: "order-1042", Type: "order.created", Data: []byte(`{"total": 120}`)}
	receipts, err := publisher.PublishBatch(context.Background(), []client.Event{order, order})
	check(err)
	fmt.Printf("%+v\n", receipts)
	// Output: [{ID:order-1042 Duplicate:false} {ID:order-1042 Duplicate:true}]
}

// Retry every log whose attempts are used up.
func ExampleClient_Logs() {
	api, stop := startServerWithAnExhaustedLog()
	defer stop()
	ctx := context.Background()

	for entry, err := range api.Logs(ctx, client.Query{Filters: "status==exhausted"}) {
		check(err)
		fmt.Println(entry.EventID, "ended with", *entry.WebhookAttempts[0].StatusCode)
		_, err = api.Retry(ctx, entry.ID)
		check(err)
	}
	// Output: order-1042 ended with 404
}

func ExampleVerifier_Verify() {
	verifier, err := client.NewVerifier("the webhook's secret")
	check(err)
	signer, err := signature.NewSigner(signature.Standard, "the webhook's secret")
	check(err)
	header := http.Header{}
	signer.Sign(header, "log-1", time.Now(), []byte(`{"total": 120}`))

	fmt.Println(verifier.Verify(header, []byte(`{"total": 120}`)))
	fmt.Println(verifier.Verify(header, []byte(`{"total": 999}`)))
	// Output:
	// <nil>
	// no signature matches the secret
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
