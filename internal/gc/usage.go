package gc

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	usageVersion = 1
	// maxImages bounds what is remembered of one store. An image beyond it always looks new.
	maxImages = 10_000
	// maxUses and maxName bound the uses that are remembered by ID or name.
	maxUses = 2000
	maxName = 512
	// saveInterval is the least time between two writes.
	saveInterval = 5 * time.Second
)

// Usage remembers when images were first seen and last used. It saves them in the background, and is safe for
// concurrent use.
type Usage struct {
	path    string
	changed wait.Signal

	mu  sync.Mutex
	all storedUsage
	err error
}

type storedUsage struct {
	// Stores is keyed by the store's name, and then by image ID.
	Stores map[string]map[string]times `json:"stores"`
	// Uses has the uses that were reported, by the canonical form of an ID or name.
	Uses map[string]imageUse `json:"mentions"`
	// Pulls is keyed by the daemon's endpoint, and then by pullKey.
	Pulls map[string]map[string]time.Time `json:"pulls,omitempty"`
}

type imageUse struct {
	Used    time.Time `json:"used"`
	Evicted time.Time `json:"evicted,omitzero"`
}

// OpenUsage reads the times from a state directory. If they are damaged it says so, and
// still returns a Usage, which starts afresh.
func OpenUsage(stateDir string) (*Usage, error) {
	u := &Usage{path: filepath.Join(stateDir, "images.json"), changed: wait.NewSignal()}
	stored, err := jsonfile.Load[storedUsage](u.path, usageVersion)
	u.all = storedUsage{map[string]map[string]times{}, map[string]imageUse{}, map[string]map[string]time.Time{}}
	maps.Copy(u.all.Stores, stored.Stores)
	maps.Copy(u.all.Uses, stored.Uses)
	maps.Copy(u.all.Pulls, stored.Pulls)
	return u, err
}

// Used notes that a container has the images, given by ID or name, or had them just now.
func (u *Usage) Used(now time.Time, images ...string) { u.note(images, imageUse{Used: now}) }

// Evicted notes that the pod which runs the images is being evicted.
func (u *Usage) Evicted(now time.Time, images ...string) { u.note(images, imageUse{now, now}) }

func (u *Usage) note(images []string, use imageUse) {
	u.mu.Lock()
	defer u.mu.Unlock()
	uses := u.all.Uses
	for _, image := range images {
		if image != "" && len(image) <= maxName {
			key := Canonical(image)
			uses[key] = imageUse{use.Used, latest(use.Evicted, uses[key].Evicted)}
			u.changed.Send()
		}
	}
	if len(uses) > maxUses {
		oldestFirst := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return uses[a].Used.Compare(uses[b].Used) })
		for _, key := range oldestFirst[:len(uses)-maxUses*3/4] {
			delete(uses, key)
		}
	}
}

// observe takes in all the images of a store, and forgets those that have gone.
func (u *Usage) observe(store string, images []Image, now time.Time) []knownImage {
	known, remembered := make([]knownImage, len(images)), map[string]times{}
	for i, image := range images {
		known[i] = u.recall(store, image, now)
		if i < maxImages && len(image.ID) <= maxName {
			remembered[image.ID] = known[i].times
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if !maps.Equal(u.all.Stores[store], remembered) {
		u.all.Stores[store] = remembered
		u.changed.Send()
	}
	return known
}

func (u *Usage) recall(store string, image Image, now time.Time) knownImage {
	keys := []string{Canonical(image.ID)}
	for _, name := range image.Names {
		keys = append(keys, Canonical(name))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	t := u.all.Stores[store][image.ID]
	for _, key := range keys {
		t.LastUsed, t.Evicted = latest(t.LastUsed, u.all.Uses[key].Used), latest(t.Evicted, u.all.Uses[key].Evicted)
	}
	// A time in the future means that the clock has been set back.
	if t.LastUsed = latest(t.LastUsed, image.Used); image.InUse || t.LastUsed.After(now) {
		t.LastUsed = now
	}
	if t.FirstSeen.IsZero() || t.FirstSeen.After(now) {
		t.FirstSeen = now
	}
	return knownImage{image, t}
}

// forget drops a removed image, so that it counts as new if it is pulled again.
func (u *Usage) forget(store, id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	rest := maps.Clone(u.all.Stores[store]) // A save may be reading the old one.
	delete(rest, id)
	u.all.Stores[store] = rest
	u.changed.Send()
}

// Run writes the times out as they change, and a last time when the context ends.
func (u *Usage) Run(ctx context.Context) {
	u.changed.Serve(ctx, func() {
		u.save()
		wait.Sleep(ctx, saveInterval)
	})
	if len(u.changed) > 0 {
		u.save()
	}
}

func (u *Usage) save() {
	u.mu.Lock()
	snapshot := storedUsage{maps.Clone(u.all.Stores), maps.Clone(u.all.Uses), maps.Clone(u.all.Pulls)}
	u.mu.Unlock()
	err := jsonfile.Write(u.path, usageVersion, snapshot)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.err = err; err != nil {
		u.changed.Send()
	}
}

// Check says why the times cannot be written, if they cannot.
func (u *Usage) Check() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.err
}
