package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// cycle is what the shop publishes, over and over. Nobody subscribes to
// stock.low, and invoice.issued stands for a publisher that sends XML.
var cycle = []string{
	"order.created", "payment.captured", "refund.created", "order.shipped", "customer.created", "order.created",
	"payment.failed", "stock.low", "payment.captured", "order.shipped", "customer.updated", "order.created",
	"payment.captured", "order.delivered", "invoice.issued", "order.cancelled", "customer.created", "order.delivered",
}

// trade publishes over NATS, as the user publisher, until ctx ends.
func trade(ctx context.Context, conn *nats.Conn, interval time.Duration) error {
	publisher, err := client.NewNATSPublisher(conn, client.NATSConfig{})
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		event := sample(n)
		if event.Validate() == nil {
			_, err = publisher.Publish(ctx, event)
		} else {
			err = conn.PublishMsg(&nats.Msg{
				Subject: events.PublishSubject(events.DefaultScheme, event.Type), Header: nats.Header{jetstream.MsgIDHeader: {event.ID}}, Data: event.Data,
			})
		}
		if err != nil {
			return err
		}
		wait := interval/2 + rand.N(interval) //nolint:gosec // Sample data.
		if n == 0 {
			wait = 2 * interval // The first event has the screen to itself.
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func pick(from ...string) string { return from[rand.N(len(from))] } //nolint:gosec // Sample data.

//nolint:gosec // Sample data.
func sample(n int) client.Event {
	eventType, order, customer := cycle[n%len(cycle)], 1042+n/3, 300+rand.N(60)
	total, sku := float64(500+rand.N(24_000))/100, pick("MUG-BLUE", "TEA-GREEN-250", "KETTLE-1L", "TRAY-OAK")
	var data string
	switch eventType {
	case "order.created":
		data = fmt.Sprintf(`{"orderId":%d,"customerId":%d,"total":%.2f,"currency":"EUR","items":[{"sku":%q,"quantity":%d}]}`, order, customer, total, sku, 1+rand.N(3))
	case "order.shipped", "order.delivered":
		data = fmt.Sprintf(`{"orderId":%d,"service":%q,"trackingNumber":"PK%09d"}`, order, pick("standard", "express"), rand.N(1_000_000_000))
	case "order.cancelled":
		data = fmt.Sprintf(`{"orderId":%d,"reason":%q}`, order, pick("customer_request", "out_of_stock"))
	case "payment.captured":
		data = fmt.Sprintf(`{"orderId":%d,"amount":%.2f,"currency":"EUR","method":%q}`, order, total, pick("card", "bank_transfer", "gift_card"))
	case "payment.failed":
		data = fmt.Sprintf(`{"orderId":%d,"amount":%.2f,"currency":"EUR","code":%q}`, order, total, pick("card_expired", "insufficient_funds"))
	case "refund.created":
		data = fmt.Sprintf(`{"orderId":%d,"amount":%.2f,"currency":"EUR","reason":%q}`, order, total, pick("damaged", "wrong_item"))
	case "customer.created", "customer.updated":
		data = fmt.Sprintf(`{"customerId":%d,"email":"c%[1]d@shop.example","country":%q,"tier":%q}`, customer, pick("MT", "DE", "IT", "SE"), pick("basic", "silver", "gold"))
	case "stock.low":
		data = fmt.Sprintf(`{"sku":%q,"left":%d}`, sku, 1+rand.N(5))
	default:
		data = fmt.Sprintf(`<invoice order="%d" total="%.2f"/>`, order, total)
	}
	return client.Event{ID: fmt.Sprintf("evt-%d", 1001+n), Type: eventType, Data: []byte(data)}
}
