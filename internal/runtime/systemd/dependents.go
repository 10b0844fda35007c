package systemd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"github.com/evictd/evictd/internal/sys/draw"
)

const (
	// dependentsInterval is how often systemd is asked while the same units are pods.
	dependentsInterval = time.Minute
	// maxVisited bounds the units looked at for one pod, and maxNamed those that a sentence names.
	maxVisited, maxNamed = 100, 5
	// maxWarned is how many pods get a warning of their own.
	maxWarned = 10
)

// stopsToo are the properties that list the units to which a stop spreads. They are the inverses of Requires=,
// Requisite=, BindsTo=, PartOf= and StopPropagatedFrom=; see systemd.unit(5).
var stopsToo = []string{"RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo"}

// dependentsOf returns the running units that a stop of each unit would take with it, if there are any. A stop
// spreads through a unit that does not run.
func dependentsOf(units []string, properties func(unit string) (map[string]any, error)) (map[string][]string, error) {
	dependents, known := map[string][]string{}, map[string]map[string]any{}
	for _, unit := range units {
		reached := []string{unit}
		for i := 0; i < len(reached) && i < maxVisited; i++ {
			name := reached[i]
			if known[name] == nil {
				var err error
				if known[name], err = properties(name); err != nil {
					return nil, fmt.Errorf("ask what depends on %s: %w", name, err)
				}
			}
			if state := known[name]["ActiveState"]; i > 0 && state != "inactive" && state != "failed" {
				dependents[unit] = append(dependents[unit], name)
			}
			for _, property := range stopsToo {
				others, _ := known[name][property].([]string)
				for _, other := range others {
					if !slices.Contains(reached, other) {
						reached = append(reached, other)
					}
				}
			}
		}
		slices.Sort(dependents[unit])
	}
	return dependents, nil
}

func (b *Bus) unitProperties(ctx context.Context, unit string) (properties map[string]any, err error) {
	err = b.call(ctx, func(ctx context.Context, conn *dbus.Conn) (err error) {
		properties, err = conn.GetUnitPropertiesContext(ctx, unit)
		return err
	})
	return properties, err
}

// followDependents asks again whenever other units may be evicted, and otherwise seldom.
func (r *Runtime) followDependents(ctx context.Context) {
	var asked []string
	var askedAt time.Time
	repeat(ctx, nil, listInterval, func() {
		units := r.evictableUnits()
		if slices.Equal(units, asked) && time.Since(askedAt) < dependentsInterval {
			return
		}
		asked, askedAt = units, time.Now()
		dependents, err := dependentsOf(units, func(unit string) (map[string]any, error) { return r.bus.unitProperties(ctx, unit) })
		if err != nil {
			return // The last answer stands, and Status reports a systemd that fails.
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for unit, others := range dependents {
			if !slices.Equal(others, r.dependents[unit]) {
				r.env.Log.Warn("evicting a unit would stop others too", "unit", unit, "others", draw.Abridged(others, maxNamed))
			}
		}
		r.dependents = dependents
	})
}

func (r *Runtime) evictableUnits() (units []string) {
	for _, entry := range r.env.Pods.List() {
		if entry.Instance == r.env.Instance && entry.Handle.ID != "" && entry.Pod.Evictable() {
			units = append(units, entry.Handle.ID)
		}
	}
	slices.Sort(units)
	return units
}

// Warnings implements [runtime.Runtime].
func (r *Runtime) Warnings() (warnings []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, unit := range slices.Sorted(maps.Keys(r.dependents)) {
		if i == maxWarned {
			return append(warnings, fmt.Sprintf("evicting any of %d more units would stop others too; the agent's log names them", len(r.dependents)-i))
		}
		warnings = append(warnings, fmt.Sprintf("evicting %s/%s would also stop %s", Name, unit, draw.Abridged(r.dependents[unit], maxNamed)))
	}
	return warnings
}
