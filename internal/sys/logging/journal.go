package logging

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/coreos/go-systemd/v22/journal"
)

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
