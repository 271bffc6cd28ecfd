package events

import (
	"fmt"
	"slices"
	"strings"
)

// HeaderChannels gives a published event its channels, joined by commas.
const HeaderChannels = "Hookline-Channels"

// Limits on the channels of an event or a webhook. Lengths are in bytes.
const (
	MaxChannels      = 100
	MaxChannelLength = 128
	// MaxChannelsHeader holds the longest channels, with spaces between them.
	MaxChannelsHeader = 16 << 10
)

// CleanChannels returns channels without the spaces around each and without repeats, and never nil.
// It refuses an empty one: dropping it could leave a webhook with none, which gets every event.
func CleanChannels(channels []string) ([]string, error) {
	if len(channels) > MaxChannels {
		return nil, fmt.Errorf("has %d entries; the limit is %d", len(channels), MaxChannels)
	}
	clean := make([]string, 0, len(channels))
	for _, channel := range channels {
		channel = strings.TrimSpace(channel)
		if err := checkName("channel", channel, MaxChannelLength); err != nil {
			return nil, err
		}
		if strings.Contains(channel, ",") {
			return nil, fmt.Errorf("the channel %q holds a comma; give each channel as an entry of its own", channel)
		}
		if !slices.Contains(clean, channel) {
			clean = append(clean, channel)
		}
	}
	return clean, nil
}

// JoinChannels returns the value of [HeaderChannels] for clean channels.
func JoinChannels(channels []string) string { return strings.Join(channels, ",") }

// ChannelsHeader returns the value of [HeaderChannels] among a message's headers.
// Its name may be in any letter case, and it may come in several lines.
func ChannelsHeader(header map[string][]string) string {
	var lines []string
	for name, values := range header {
		if len(name) == len(HeaderChannels) && strings.EqualFold(name, HeaderChannels) {
			lines = append(lines, values...)
		}
	}
	slices.Sort(lines) // A map has no order, and a message must read the same each time.
	return JoinChannels(lines)
}

// ParseChannels reads channels that are joined by commas, and skips the empty entries.
func ParseChannels(text string) ([]string, error) {
	if len(text) > MaxChannelsHeader {
		return nil, fmt.Errorf("has over %d bytes, which is the limit", MaxChannelsHeader)
	}
	var channels []string
	for channel := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(channel) != "" {
			channels = append(channels, channel)
		}
	}
	return CleanChannels(channels)
}
