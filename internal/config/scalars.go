package config

import (
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictd/evictd/internal/sys/document"
)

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

func parseInt32(text string) (int32, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32) // as JSON writers print 20
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.80q is out of range: it overflows 32 bits", text)
	} else if err != nil {
		return 0, fmt.Errorf("%.80q is not a whole number", text)
	}
	return int32(n), nil
}

// parseSeconds reads the kubelet's whole seconds, or a duration like its neighbours.
func parseSeconds(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	seconds, err := parseInt32(text)
	return time.Duration(seconds) * time.Second, err
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("unknown value %.80q; %s", text, document.Suggest(text, choices))
		}
		return text, nil
	}
}

func parseListen(text string) (string, error) {
	if text == "" {
		return "", nil
	}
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
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%.80q is not a host name: use up to 253 letters, digits, hyphens and dots", text)
	}
	return name, nil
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

// parseList reads a list, or its items joined by commas, and drops repeats.
func parseList(n *document.Node, parse func(string) (string, error)) ([]string, error) {
	items := n.Children
	if n.Kind == document.Scalar {
		for _, text := range splitList(n.Text) {
			item := *n
			item.Text = text
			items = append(items, &item)
		}
	} else if err := n.Expect(document.List); err != nil {
		return nil, err
	}
	var list []string
	seen := map[string]bool{}
	for _, item := range items {
		text, err := document.Parse(item, parse)
		if err != nil {
			return nil, err
		}
		if !seen[text] {
			seen[text] = true
			list = append(list, text)
		}
	}
	return list, nil
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
