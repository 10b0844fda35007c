package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const resultsVersion = 1

// results is the file of raw results. An incident that runs again on a platform replaces its heat there.
type results struct {
	Version int
	// Heats is keyed by heatName.
	Heats map[string]*heat
}

// heat is one incident on one platform. Its contenders ran side by side, each on its own node.
type heat struct {
	Began      time.Time
	Machine    string
	Contenders map[contender]*result
}

func heatName(incident string, p platformName) string { return incident + "/" + string(p) }

// failure says which contenders have no result.
func (h *heat) failure() (err error) {
	for _, c := range slices.Sorted(maps.Keys(h.Contenders)) {
		if failure := h.Contenders[c].Failure; failure != "" {
			err = errors.Join(err, fmt.Errorf("%s: %.200q", c, failure))
		}
	}
	return err
}

func (h *heat) misses() []string {
	rivals := maps.Clone(h.Contenders)
	delete(rivals, evictd)
	return misses(h.Contenders[evictd], slices.Collect(maps.Values(rivals)))
}

// fault says what makes the run fail: a heat that could not be staged, or an innocent that evictd lost.
func (h *heat) fault() error {
	if err := h.failure(); err != nil {
		return err
	}
	if lost := h.Contenders[evictd].InnocentsLost; len(lost) > 0 {
		return fmt.Errorf("with evictd the node lost %q", lost)
	}
	return nil
}
