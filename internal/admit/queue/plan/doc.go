// Package plan decides which waiting jobs may start, and which running ones are paused, resumed or
// given up. It has no clock, I/O or goroutine. Amounts are in bytes.
package plan
