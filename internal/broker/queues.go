package broker

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// CreateQueues creates [RetryStream] and [ProgressStream], empty, for a restore:
// a backup leaves them out, since the dispatcher rebuilds them from the record.
func CreateQueues(ctx context.Context, js jetstream.JetStream, replicas int) error {
	for _, config := range []jetstream.StreamConfig{retryStreamConfig(), progressStreamConfig()} {
		config.Replicas = replicas
		if _, err := askAgain(ctx, js.CreateStream, config); err != nil {
			return fmt.Errorf("create stream %s: %w", config.Name, err)
		}
	}
	return nil
}
