package config

import (
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/pod"
)

// ParseResources reads a list such as "memory=1Gi,ephemeral-storage=2Gi". The
// caller adds the name of its flag to an error.
func ParseResources(list string) (pod.Resources, error) {
	n := &document.Node{Kind: document.Map}
	if err := addPairs(n, list, pairs); err != nil {
		return pod.Resources{}, err
	}
	return parseResources(n)
}

func parseResources(n *document.Node) (pod.Resources, error) {
	if err := n.Expect(document.Map); err != nil {
		return pod.Resources{}, err
	}
	var r pod.Resources
	for _, child := range n.Children {
		var err error
		switch child.Key {
		case "memory":
			r.Memory, err = document.Parse(child, quantity.Bytes)
		case "ephemeral-storage":
			r.EphemeralStorage, err = document.Parse(child, quantity.Bytes)
		default:
			err = child.Errorf("unknown resource; %s", document.Suggest(child.Key, []string{"memory", "ephemeral-storage"}))
		}
		if err != nil {
			return pod.Resources{}, err
		}
	}
	return r, nil
}
