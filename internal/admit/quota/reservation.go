package quota

import (
	"errors"
	"io/fs"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/stats"
)

const fileVersion = 1

// reservation keeps quota for a pod from its admission until it runs with what it asked for.
type reservation struct {
	holder
	Charge  admission.Amounts `json:"charge"`
	Expires stats.Instant     `json:"lapses"`
	// Started is not stored, as after a restart a daemon's pods are not known at once.
	Started bool `json:"-"`
}

func (b *Book) load() {
	var err error
	if b.reservations, err = jsonfile.Read[[]reservation](b.config.File, fileVersion); err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.config.Log.Warn("forgetting the quota of pods that were admitted and have not started", "error", err)
	}
}

// save only logs a failure, since the reservations still hold while the agent runs.
func (b *Book) save() {
	err := jsonfile.Write(b.config.File, fileVersion, b.reservations)
	if err != nil && !b.saveFailed {
		b.config.Log.Warn("reserved quota will not outlast a restart", "error", err)
	}
	b.saveFailed = err != nil
}
