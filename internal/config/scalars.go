package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictd/evictd/internal/sys/document"
)

const defaultListen = "127.0.0.1:10290"

var (
	parsePeriod  = within(parseDuration, 100*time.Millisecond, math.MaxInt64, "is shorter than 100ms")
	parsePercent = within(func(text string) (int32, error) { return parseInt[int32](strings.TrimSuffix(text, "%")) }, 0, 100, "is not from 0 to 100")
)

// within bounds what parse accepts. The error is the text, followed by otherwise.
func within[T cmp.Ordered](parse func(string) (T, error), least, most T, otherwise string) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && (value < least || value > most) {
			err = fmt.Errorf("%.80q %s", text, otherwise)
		}
		return value, err
	}
}

// optional lets a setting be empty, as generated files leave those that are not set.
func optional(parse func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return parse(text)
	}
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		if _, err := time.ParseDuration(text + "s"); err == nil && strings.TrimRight(text, "0123456789") != text {
			return 0, fmt.Errorf("%.80q has no unit; did you mean %.80q?", text, text+"s")
		}
		return 0, fmt.Errorf("%.80q is not a duration, or is out of range; write one like 30s, 1m30s or 2h", text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%.80q is negative", text)
	}
	return d, nil
}

func isZeroDuration(n *document.Node) bool {
	d, err := document.Parse(n, parseDuration)
	return err == nil && d == 0
}

// parseInt reads a whole number of 32 bits.
func parseInt[T int | int32](text string) (T, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32) // as JSON writers print 20
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.80q is out of range: it overflows 32 bits", text)
	} else if err != nil {
		return 0, fmt.Errorf("%.80q is not a whole number", text)
	}
	return T(n), nil
}

// parseSeconds reads the kubelet's whole seconds, or a duration like its neighbours.
func parseSeconds(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	seconds, err := parseInt[int32](text)
	return time.Duration(seconds) * time.Second, err
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", fmt.Errorf("unknown value %.80q; %s", text, document.Suggest(text, choices))
		}
		return T(text), nil
	}
}

func parseListen(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.ContainsAny(host, "/ ") {
		return "", fmt.Errorf(`%.80q is not HOST:PORT; write one like %s, or "" for no listener`, text, defaultListen)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("the port %.80q is not a number from 0 to 65535", port)
	}
	return text, nil
}

func parseNodeName(text string) (string, error) {
	name := strings.ToLower(text)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%.80q is not a host name: use up to 253 letters, digits, hyphens and dots", text)
	}
	return name, nil
}

func parseNamespacedName(text string) (string, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%.80q is not NAMESPACE/NAME", text)
	}
	return text, nil
}

// parsePattern reads a pattern for path.Match.
func parsePattern(text string) (string, error) {
	if text == "" {
		return "", errors.New("the pattern is empty")
	}
	if _, err := path.Match(text, ""); err != nil {
		return "", fmt.Errorf("%.80q: %w", text, err)
	}
	return text, nil
}

func parseCgroup(text string) (string, error) {
	const mount = "/sys/fs/cgroup"
	clean := path.Clean(text)
	switch {
	case !path.IsAbs(text), hasControl(text), slices.Contains(strings.Split(text, "/"), ".."):
		return "", fmt.Errorf(`%.80q is not a cgroup: write a path from the root of the hierarchy with no "..", such as /ci.slice`, text)
	case clean == mount, strings.HasPrefix(clean, mount+"/"):
		return "", fmt.Errorf("%.80q includes the mount point; write the cgroup as /proc/self/cgroup does", text)
	}
	return clean, nil
}
