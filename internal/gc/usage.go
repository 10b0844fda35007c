package gc

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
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
	// maxMentions and maxName bound the uses that are remembered by ID or name.
	maxMentions = 2000
	maxName     = 512
	// savePause is the least time between two writes.
	savePause = 5 * time.Second
)

// Usage remembers when images were first seen and last used. It writes them out behind
// its callers' backs, and is safe for concurrent use.
type Usage struct {
	path    string
	changed chan struct{}
	// damaged means that the file must be set aside before anything is written.
	damaged bool

	mu  sync.Mutex
	all storedUsage
	err error
}

type storedUsage struct {
	// Stores is keyed by the store's name, and then by image ID.
	Stores map[string]map[string]times `json:"stores"`
	// Mentions has the uses that were reported, by the canonical form of an ID or name.
	Mentions map[string]mention `json:"mentions"`
	// Pulls is keyed by the daemon's endpoint, and then by pullKey.
	Pulls map[string]map[string]time.Time `json:"pulls,omitempty"`
}

type mention struct {
	Used    time.Time `json:"used"`
	Evicted time.Time `json:"evicted,omitzero"`
}

// OpenUsage reads the times from a state directory. If they are damaged it says so, and
// still returns a Usage, which starts afresh.
func OpenUsage(stateDir string) (*Usage, error) {
	u := &Usage{path: filepath.Join(stateDir, "images.json"), changed: make(chan struct{}, 1)}
	stored, err := jsonfile.Read[storedUsage](u.path, usageVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	u.all, u.damaged = storedUsage{map[string]map[string]times{}, map[string]mention{}, map[string]map[string]time.Time{}}, err != nil
	maps.Copy(u.all.Stores, stored.Stores)
	maps.Copy(u.all.Mentions, stored.Mentions)
	maps.Copy(u.all.Pulls, stored.Pulls)
	return u, err
}

// Used notes that a container has the images, given by ID or name, or had them just now.
func (u *Usage) Used(now time.Time, images ...string) { u.note(images, mention{Used: now}) }

// Evicted notes that the pod which runs the images is being evicted.
func (u *Usage) Evicted(now time.Time, images ...string) { u.note(images, mention{now, now}) }

func (u *Usage) note(images []string, news mention) {
	u.mu.Lock()
	defer u.mu.Unlock()
	mentions := u.all.Mentions
	for _, image := range images {
		if image != "" && len(image) <= maxName {
			key := canonical(image)
			mentions[key] = mention{news.Used, latest(news.Evicted, mentions[key].Evicted)}
			u.touch()
		}
	}
	if len(mentions) > maxMentions {
		oldestFirst := slices.SortedFunc(maps.Keys(mentions), func(a, b string) int { return mentions[a].Used.Compare(mentions[b].Used) })
		for _, key := range oldestFirst[:len(mentions)-maxMentions*3/4] {
			delete(mentions, key)
		}
	}
}

func (u *Usage) touch() {
	select {
	case u.changed <- struct{}{}:
	default:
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
		u.touch()
	}
	return known
}

func (u *Usage) recall(store string, image Image, now time.Time) knownImage {
	keys := []string{canonical(image.ID)}
	for _, name := range image.Names {
		keys = append(keys, canonical(name))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	t := u.all.Stores[store][image.ID]
	for _, key := range keys {
		t.LastUsed, t.Evicted = latest(t.LastUsed, u.all.Mentions[key].Used), latest(t.Evicted, u.all.Mentions[key].Evicted)
	}
	// A time to come is that of a clock which has since been set back.
	if t.LastUsed = latest(t.LastUsed, image.Used); image.InUse || t.LastUsed.After(now) {
		t.LastUsed = now
	}
	if t.FirstSeen.IsZero() || t.FirstSeen.After(now) {
		t.FirstSeen = now
	}
	return knownImage{image, t}
}

// forget makes an image that was removed a new one, should it be pulled again.
func (u *Usage) forget(store, id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	rest := maps.Clone(u.all.Stores[store]) // A save may be reading the old one.
	delete(rest, id)
	u.all.Stores[store] = rest
	u.touch()
}

// Run writes the times out as they change, and a last time when the context ends.
func (u *Usage) Run(ctx context.Context) {
	for {
		select {
		case <-u.changed:
		case <-ctx.Done():
			if len(u.changed) == 0 {
				return
			}
		}
		last := ctx.Err() != nil
		if u.save(); last {
			return
		}
		wait.Sleep(ctx, savePause)
	}
}

func (u *Usage) save() {
	u.mu.Lock()
	snapshot := storedUsage{maps.Clone(u.all.Stores), maps.Clone(u.all.Mentions), maps.Clone(u.all.Pulls)}
	u.mu.Unlock()
	var err error
	if u.damaged {
		err = os.Rename(u.path, jsonfile.AsideName(u.path))
		u.damaged = err != nil && !errors.Is(err, fs.ErrNotExist)
	}
	if !u.damaged {
		err = jsonfile.Write(u.path, usageVersion, snapshot)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.err = err; err != nil {
		u.touch()
	}
}

// Check says why the times cannot be written, if they cannot.
func (u *Usage) Check() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.err
}
