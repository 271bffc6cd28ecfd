package events_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestAUIDIsAnyPrintableTextAndKeepsItsCase(t *testing.T) {
	for _, uid := range []string{"auth0|5F7c", "a/b c%2F", "uid:a", "*", "客户", "می\u200cخواهم", strings.Repeat("é", 128)} {
		name, err := events.ParseSchemeName(" UID: " + uid + "\r\n")
		require.NoError(t, err, uid)
		require.Equal(t, "uid:"+uid, name)
	}
	for uid, want := range map[string]string{
		"": "is empty", "a\nb": "control", "a\u200bb": "invisible", "a\u202eb": "invisible", "\xff": "not UTF-8",
		strings.Repeat("é", 128) + "a": "has 257 bytes; the limit is 256",
	} {
		_, err := events.ParseSchemeName("uid:" + uid)
		require.ErrorContains(t, err, want)
	}
	name, err := events.ParseSchemeName("UIDs")
	require.NoError(t, err)
	require.Equal(t, "uids", name)
	_, err = events.ParseSchemeID("uid:a")
	require.ErrorContains(t, err, "a uid cannot stand for one here")
}

func TestChannelsAreReadAsPeopleWriteThem(t *testing.T) {
	channels, err := events.ParseChannels(events.ChannelsHeader(map[string][]string{
		"hookline-channels": {" eu , EU,,eu,"}, events.HeaderChannels: {"project 7", "ü"}, "Other": {"x"},
	}))
	require.NoError(t, err)
	require.Equal(t, []string{"eu", "EU", "project 7", "ü"}, channels)

	var most []string
	for i := range events.MaxChannels {
		most = append(most, strconv.Itoa(1000+i)+strings.Repeat("a", events.MaxChannelLength-4))
	}
	channels, err = events.ParseChannels(strings.Join(most, ", "))
	require.NoError(t, err)
	require.Equal(t, most, channels)

	for want, channels := range map[string][]string{
		"is empty": {"a", " "}, "holds a comma": {"a,b"}, "control": {"a\r\nb"},
		"has 129 bytes; the limit is 128": {most[0] + "a"}, "has 101 entries; the limit is 100": append(most, "a"),
	} {
		_, err := events.CleanChannels(channels)
		require.ErrorContains(t, err, want)
	}
	_, err = events.ParseChannels(strings.Repeat(",", events.MaxChannelsHeader+1))
	require.ErrorContains(t, err, "over 16384 bytes")
}

func TestMetadataIsKeptExactlyAndCanBeCompared(t *testing.T) {
	entries := map[string]string{"b": " two\r\nlines\x00 ", "B": "<é>", "": ""}
	scheme := events.Scheme{Metadata: events.NewMetadata(entries)}
	encoded, err := json.Marshal(scheme)
	require.NoError(t, err)
	var read events.Scheme
	require.NoError(t, json.Unmarshal(encoded, &read))
	require.Equal(t, entries, read.Metadata.Map())
	require.True(t, map[events.Scheme]bool{scheme: true}[read])

	for _, empty := range []string{`null`, `{}`, `{ }`} {
		require.NoError(t, json.Unmarshal([]byte(empty), &read.Metadata))
		require.Zero(t, read.Metadata)
	}
	for text, want := range map[string]string{`{"a": 1}`: `"a" must be a string`, `{"a": null}`: `"a" must be a string`, `[]`: "must be an object"} {
		require.ErrorContains(t, json.Unmarshal([]byte(text), &read.Metadata), want)
	}
}

func TestMetadataHasLimits(t *testing.T) {
	entries := map[string]string{}
	for i := range events.MaxMetadataKeys {
		entries[strconv.Itoa(i)] = ""
	}
	require.NoError(t, events.NewMetadata(entries).Check())
	entries["more"] = ""
	require.ErrorContains(t, events.NewMetadata(entries).Check(), "has 51 entries; the limit is 50")

	value := strings.Repeat(`"`, events.MaxMetadataBytes-1)
	require.NoError(t, events.NewMetadata(map[string]string{"a": value}).Check())
	require.ErrorContains(t, events.NewMetadata(map[string]string{"ab": value}).Check(), "has 16385 bytes in all; the limit is 16384")
}
