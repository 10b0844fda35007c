// Package logging writes structured logs that never hold up their writer.
package logging

import (
	"context"
	"fmt"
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
	lines   chan []byte // It ends with nil.
	dropped atomic.Int64
	closed  chan struct{}
}

// New returns a log on standard error in the format "text" or "json".
func New(format string) *Log {
	toJournal, _ := journal.StderrIsJournalStream()
	return newLog(os.Stderr, format, toJournal)
}

func newLog(out io.Writer, format string, toJournal bool) *Log {
	l := &Log{lines: make(chan []byte, backlog), closed: make(chan struct{})}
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
	go func() { l.lines <- nil }()
	select {
	case <-l.closed:
	case <-time.After(flushTimeout):
	}
}

func (l *Log) drain(out io.Writer) {
	defer close(l.closed)
	for line := <-l.lines; line != nil; line = <-l.lines {
		if _, err := out.Write(line); err != nil {
			l.dropped.Add(1)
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

// journalHandler writes "<priority>message key=value". The journal adds the time.
// Messages are the program's own constants; users' text is in the quoted values.
type journalHandler struct {
	log *Log
	// with repeats the calls of WithAttrs and WithGroup on a handler.
	with func(slog.Handler) slog.Handler
}

func (h journalHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.log.level.Level()
}

func (h journalHandler) Handle(ctx context.Context, record slog.Record) error {
	priority := journal.PriDebug
	switch {
	case record.Level >= slog.LevelError:
		priority = journal.PriErr
	case record.Level >= slog.LevelWarn:
		priority = journal.PriWarning
	case record.Level >= slog.LevelInfo:
		priority = journal.PriInfo
	}
	out := queue{h.log, fmt.Sprintf("<%d>%s ", priority, record.Message)}
	return h.with(slog.NewTextHandler(out, &slog.HandlerOptions{ReplaceAttr: dropBuiltIn})).Handle(ctx, record)
}

func dropBuiltIn(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey || attr.Key == slog.MessageKey {
		return slog.Attr{}
	}
	return attr
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return journalHandler{h.log, func(inner slog.Handler) slog.Handler { return h.with(inner).WithAttrs(attrs) }}
}

func (h journalHandler) WithGroup(name string) slog.Handler {
	return journalHandler{h.log, func(inner slog.Handler) slog.Handler { return h.with(inner).WithGroup(name) }}
}

// Optional makes a figure that may be unknown fit for a log.
func Optional(figure *int64) any {
	if figure == nil {
		return "unknown"
	}
	return *figure
}
