// Package logging writes structured logs that never hold up their writer.
package logging

import (
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
)

const (
	// backlog is how many lines wait for a reader that has stopped. More are dropped.
	backlog = 1024
	// flushTimeout is how long Close waits for such a reader.
	flushTimeout = time.Second
)

// Log is a logger with its queue.
type Log struct {
	*slog.Logger
	level   slog.LevelVar
	lines   chan []byte
	dropped atomic.Int64
	closing chan struct{}
	closed  chan struct{}
}

// New returns a log on standard error in the format "text" or "json".
func New(format string) *Log {
	toJournal, _ := journal.StderrIsJournalStream()
	return newLog(os.Stderr, format, toJournal)
}

func newLog(out io.Writer, format string, toJournal bool) *Log {
	l := &Log{lines: make(chan []byte, backlog), closing: make(chan struct{}), closed: make(chan struct{})}
	options := &slog.HandlerOptions{Level: &l.level}
	switch {
	case format == "json":
		l.Logger = slog.New(slog.NewJSONHandler(queue{l, ""}, options))
	case toJournal:
		l.Logger = slog.New(journalHandler{log: l, with: func(h slog.Handler) slog.Handler { return h }})
	default:
		l.Logger = slog.New(slog.NewTextHandler(queue{l, ""}, options))
	}
	go l.drain(out)
	return l
}

// SetLevel takes "debug", "info", "warn" or "error".
func (l *Log) SetLevel(name string) error { return l.level.UnmarshalText([]byte(name)) }

// Dropped counts the lines that were lost because nobody read the log.
func (l *Log) Dropped() int64 { return l.dropped.Load() }

// Close writes out what is queued, if somebody reads it soon.
func (l *Log) Close() {
	close(l.closing)
	select {
	case <-l.closed:
	case <-time.After(flushTimeout):
	}
}

func (l *Log) drain(out io.Writer) {
	defer close(l.closed)
	for {
		select {
		case line := <-l.lines:
			if _, err := out.Write(line); err != nil {
				l.dropped.Add(1)
			}
		case <-l.closing:
			for len(l.lines) > 0 {
				_, _ = out.Write(<-l.lines) // There is nowhere left to report a failure.
			}
			return
		}
	}
}

// queue is a writer of whole lines, which puts a prefix before each.
type queue struct {
	log    *Log
	prefix string
}

func (q queue) Write(line []byte) (int, error) {
	select {
	case q.log.lines <- append([]byte(q.prefix), line...):
	default:
		q.log.dropped.Add(1)
	}
	return len(line), nil
}
