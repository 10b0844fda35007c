package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/sys/document"
)

const (
	fieldHooks = "hooks"

	maxHooks           = 32
	maxEventBuffer     = 100_000
	defaultHookTimeout = 10 * time.Second
	longestHookTimeout = 10 * time.Minute
)

// occasions are the values of a hook's "when", with the events that they stand for.
var occasions = map[string]string{"condition": events.Condition, "eviction": events.Evicted, "idle": events.Idle}

// The table comes after that of the filesystems, whose signals a hook may name.
func (l *loader) hookTable() []field {
	return []field{
		{"eventBufferSize", "event-buffer-size", "1000", false, single,
			"`number` of events kept for \"evictd events\"", scalar(&l.EventBufferSize, parseBufferSize)},
		{fieldHooks, "", "", false, list, "", store{set: l.setHooks, rows: l.showHooks}},
	}
}

func parseBufferSize(text string) (int, error) {
	size, err := parseInt32(text)
	if err == nil && (size < 1 || size > maxEventBuffer) {
		err = fmt.Errorf("%.80q is not from 1 to %d", text, maxEventBuffer)
	}
	return int(size), err
}

func (l *loader) setHooks(n *document.Node) error {
	if l.Hooks, l.Policy.ReclaimHooks = nil, nil; n.Kind == document.Null {
		return nil
	}
	if err := n.Expect(document.List); err != nil {
		return err
	}
	if len(n.Children) > maxHooks {
		return n.Errorf("more than %d hooks", maxHooks)
	}
	for _, item := range n.Children {
		hook, err := l.parseHook(item)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(l.Hooks, func(other hooks.Hook) bool { return other.Name == hook.Name }) {
			return item.Get("name").Errorf("another hook is called %q", hook.Name)
		}
		for _, signal := range hook.Reclaims {
			if slices.Contains(l.Policy.ReclaimHooks, signal) {
				return item.Get("reclaims").Errorf("another hook reclaims %s", signal)
			}
		}
		l.Hooks, l.Policy.ReclaimHooks = append(l.Hooks, hook), append(l.Policy.ReclaimHooks, hook.Reclaims...)
	}
	return nil
}

func (l *loader) parseHook(n *document.Node) (hook hooks.Hook, err error) {
	hook.Timeout = defaultHookTimeout
	if err := expectFields(n, "name", "when", "reclaims", "command", "url", "timeout"); err != nil {
		return hook, err
	}
	for _, child := range n.Children {
		if child.Kind == document.Null {
			continue
		}
		switch child.Key {
		case "name":
			hook.Name, err = document.Parse(child, parseHookName)
		case "when":
			hook.Types, err = parseList(child, func(text string) (string, error) {
				occasion, err := oneOf(slices.Sorted(maps.Keys(occasions))...)(text)
				return occasions[occasion], err
			})
		case "reclaims":
			hook.Reclaims, err = l.parseSignals(child)
		case "command":
			hook.Command, err = l.parseCommand(child)
		case "url":
			hook.URL, err = document.Parse(child, parseHookURL)
		case "timeout":
			if hook.Timeout, err = document.Parse(child, parsePeriod); hook.Timeout > longestHookTimeout {
				err = child.Errorf("%q is longer than %s", child.Text, longestHookTimeout)
			}
		}
		if err != nil {
			return hook, err
		}
	}
	switch {
	case hook.Name == "":
		return hook, n.Errorf("give the hook a name")
	case (hook.Command == nil) == (hook.URL == ""):
		return hook, n.Errorf("give exactly one of command and url")
	case (hook.Types == nil) == (hook.Reclaims == nil):
		return hook, n.Errorf("give exactly one of when and reclaims")
	}
	return hook, nil
}

func parseHookName(text string) (string, error) {
	if !filesystemName.MatchString(text) {
		return "", fmt.Errorf("%.80q is not up to 63 lower-case letters, digits and hyphens", text)
	}
	return text, nil
}

func (l *loader) parseSignals(n *document.Node) (signals []eviction.Signal, err error) {
	var known []string
	for _, signal := range l.signals() {
		known = append(known, string(signal))
	}
	names, err := parseList(n, oneOf(known...))
	for _, name := range names {
		signals = append(signals, eviction.Signal(name))
	}
	return signals, err
}

// parseCommand takes the arguments just as they are written.
func (l *loader) parseCommand(n *document.Node) (command []string, err error) {
	if n.Kind != document.List || len(n.Children) == 0 {
		return nil, n.Errorf("no shell is used, so write a list of the program and its arguments, such as [/usr/local/bin/notify, --loud]")
	}
	for _, word := range n.Children {
		if err := word.Expect(document.Scalar); err != nil {
			return nil, err
		}
		if strings.ContainsRune(word.Text, 0) {
			return nil, word.Errorf("an argument cannot hold a NUL")
		}
		command = append(command, word.Text)
	}
	if program := command[0]; program == "" || filepath.Base(program) != program {
		command[0], err = document.Parse(n.Children[0], l.parsePath)
	}
	return command, err
}

// parseHookURL does not quote the URL, which is often the secret.
func parseHookURL(text string) (string, error) {
	if parsed, err := url.Parse(text); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return "", errors.New("it is not an http:// or https:// address")
	}
	return text, nil
}

func (l *loader) showHooks() (rows []Setting) {
	for _, hook := range l.Hooks {
		value := fmt.Sprintf("events=%s", hook.Types)
		if hook.Reclaims != nil {
			value = fmt.Sprintf("reclaims=%s", hook.Reclaims)
		}
		if parsed, _ := url.Parse(hook.URL); hook.URL != "" {
			value += " url=" + parsed.Scheme + "://" + parsed.Host + "/..."
		} else {
			value += fmt.Sprintf(" command=%q", hook.Command)
		}
		rows = append(rows, Setting{fieldHooks + "." + hook.Name, value + " timeout=" + hook.Timeout.String(), l.given[fieldHooks].origin})
	}
	return rows
}
