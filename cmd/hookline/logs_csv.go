package main

import (
	"cmp"
	"encoding/csv"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

var csvHeader = []string{
	"id", "schemeId", "eventId", "eventType", "webhookId", "url", "status", "isLastAttemptSuccessful", "inProgress", "attemptCount",
	"lastStatusCode", "lastReasonPhrase", "createdDate", "updatedDate", "nextAttemptDate", "data",
}

// printCSV prints no header before the server has accepted the query.
func printCSV(logs iter.Seq2[events.Log, error]) error {
	out := csv.NewWriter(os.Stdout)
	defer out.Flush()
	var begun bool
	for log, err := range logs {
		if err == nil && !begun {
			begun, err = true, out.Write(csvHeader)
		}
		if err == nil {
			err = out.Write(csvRow(log))
		}
		if err != nil {
			return err
		}
	}
	if !begun {
		return printCSVRow(csvHeader)
	}
	out.Flush()
	return out.Error()
}

func printCSVRow(row []string) error { return csv.NewWriter(os.Stdout).WriteAll([][]string{row}) }

func csvRow(log events.Log) []string {
	last := lastAttempt(log)
	var code string
	if last.StatusCode != nil {
		code = strconv.Itoa(*last.StatusCode)
	}
	text := func(cell string) string { return spreadsheetText(printable.Line(cell)) }
	return []string{
		log.ID.String(), text(log.SchemeID), text(log.EventID), text(log.EventType), log.WebhookID.String(), text(cmp.Or(last.URL, log.Webhook.URL)),
		string(log.Status), strconv.FormatBool(log.IsLastAttemptSuccessful), strconv.FormatBool(log.InProgress), strconv.Itoa(len(log.WebhookAttempts)),
		code, text(last.ReasonPhrase), timeText(log.CreatedDate), timeText(log.UpdatedDate), optionalTimeText(log.NextAttemptDate),
		spreadsheetText(printable.JSON(strings.ReplaceAll(log.Data, "\r", ""))), // In JSON a raw CR is only spacing.
	}
}

// spreadsheetText puts an apostrophe before a cell that a spreadsheet would run
// as a formula, or would change by reading it as a number: 007, 1e5, or over 15 digits.
func spreadsheetText(cell string) string {
	trimmed := strings.TrimSpace(cell)
	if trimmed != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(trimmed[:min(len(trimmed), 4)])[0]) {
		return "'" + cell
	}
	if strings.Trim(trimmed, "0123456789.eE+-") == "" && trimmed != "" {
		if number, err := strconv.ParseFloat(trimmed, 64); err == nil && (len(trimmed) > 15 || strconv.FormatFloat(number, 'f', -1, 64) != trimmed) {
			return "'" + cell
		}
	}
	return cell
}
