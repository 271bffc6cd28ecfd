// Package delivery is the state machine of one delivery. It reads no clock and does no I/O.
//
// [Step] takes a log's [State] and says what to do. The dispatcher does it, and
// steps again when something has changed:
//
//	              a slot is free             Record, and no attempt follows
//	requested ─► Queue ─────────────► Send ─────────────────────────────────► Finish
//	               ▲                    │ Record, and another is to come         ▲
//	               └─────── Sleep ◄─────┘                                        │
//	              it is due   └──────────────────────────────────────────────────┘
//	                            the webhook is gone, or a manual retry succeeded
//
// These hold wherever a crash falls:
//
//   - The state changes only by [State.Apply], from facts. So the record alone
//     gives it again, which is what [Replay] does.
//   - An attempt counts once it is recorded. One that a crash cuts off is made again.
//   - A log's last attempt is recorded before its dead letter is published, and
//     that before the log ends. No letter is lost, and no recorded attempt repeated.
package delivery
