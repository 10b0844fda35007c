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

	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/sys/document"
)

const (
	defaultHookTimeout = 10 * time.Second
	maxHookTimeout     = 10 * time.Minute
)

// hookEvents has the values of a hook's "when", with the events that they stand for.
var hookEvents = map[string]string{
	"before-eviction": events.BeforeEviction, "condition": events.Condition, "eviction": events.Evicted, "idle": events.Idle,
}

// parseHook also checks the hook against those before it.
func (l *loader) parseHook(n *document.Node) (hooks.Hook, error) {
	hook := hooks.Hook{Timeout: defaultHookTimeout}
	err := decode(n, "field",
		key{name: "name", store: scalar(&hook.Name, parseHookName)},
		key{name: "when", store: listOf(&hook.Types, parseHookEvent)},
		key{name: "reclaims", store: listOf(&hook.Reclaims, oneOf(l.signals()...))},
		key{name: "command", store: nested(&hook.Command, l.parseCommand)},
		key{name: "url", store: scalar(&hook.URL, parseHookURL)},
		key{name: "timeout", store: scalar(&hook.Timeout, within(parsePeriod, 0, maxHookTimeout, "is longer than "+maxHookTimeout.String()))})
	switch {
	case err != nil:
		return hook, err
	case hook.Name == "":
		return hook, n.Errorf("give the hook a name")
	case (hook.Command == nil) == (hook.URL == ""):
		return hook, n.Errorf("give exactly one of command and url")
	case (hook.Types == nil) == (hook.Reclaims == nil):
		return hook, n.Errorf("give exactly one of when and reclaims")
	case slices.ContainsFunc(l.Hooks, func(other hooks.Hook) bool { return other.Name == hook.Name }):
		return hook, n.Get("name").Errorf("another hook is called %q", hook.Name)
	case hook.PrecedesEviction() && slices.ContainsFunc(l.Hooks, hooks.Hook.PrecedesEviction):
		return hook, n.Get("when").Errorf("another hook runs before an eviction; have one command do both")
	}
	for _, signal := range hook.Reclaims {
		if slices.ContainsFunc(l.Hooks, func(other hooks.Hook) bool { return slices.Contains(other.Reclaims, signal) }) {
			return hook, n.Get("reclaims").Errorf("another hook reclaims %s", signal)
		}
	}
	return hook, nil
}

func parseHookEvent(text string) (string, error) {
	when, err := oneOf(slices.Sorted(maps.Keys(hookEvents))...)(text)
	return hookEvents[when], err
}

func parseHookName(text string) (string, error) {
	if !filesystemName.MatchString(text) {
		return "", fmt.Errorf("%.80q is not up to 63 lower-case letters, digits and hyphens", text)
	}
	return text, nil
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

func showHook(hook hooks.Hook) (suffix, value string) {
	if value = fmt.Sprintf("events=%s", hook.Types); hook.Reclaims != nil {
		value = fmt.Sprintf("reclaims=%s", hook.Reclaims)
	}
	if parsed, _ := url.Parse(hook.URL); hook.URL != "" {
		value += " url=" + parsed.Scheme + "://" + parsed.Host + "/..."
	} else {
		value += fmt.Sprintf(" command=%q", hook.Command)
	}
	return "." + hook.Name, value + " timeout=" + hook.Timeout.String()
}
