package config

import (
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/pod"
)

// ParseResources reads a list such as "memory=1Gi,ephemeral-storage=2Gi". The
// caller adds the name of its flag to an error.
func ParseResources(list string) (pod.Resources, error) {
	n := &document.Node{}
	if err := addPairs(n, list, pairs); err != nil {
		return pod.Resources{}, err
	}
	return parseResources(n)
}

func parseResources(n *document.Node) (r pod.Resources, err error) {
	err = decode(n, "resource",
		key{name: "memory", store: scalar(&r.Memory, quantity.Bytes), notNull: true},
		key{name: "ephemeral-storage", store: scalar(&r.EphemeralStorage, quantity.Bytes), notNull: true})
	return r, err
}

// showResources prints each amount that is set, after a space and the prefix.
func showResources(prefix string, r pod.Resources) (text string) {
	if r.Memory > 0 {
		text += " " + prefix + "memory=" + quantity.Format(r.Memory)
	}
	if r.EphemeralStorage > 0 {
		text += " " + prefix + "ephemeral-storage=" + quantity.Format(r.EphemeralStorage)
	}
	return text
}
