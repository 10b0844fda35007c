package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/jsonfile"
)

const checkpointVersion = 1

// Checkpoint is what a restart within the same boot carries on from.
type Checkpoint struct {
	// Boot tells one boot from another, where the run directory outlasts them.
	Boot  string         `json:"boot"`
	State eviction.State `json:"state"`
	// Underway has the records of the evictions that have not finished.
	Underway []Record `json:"underway,omitempty"`
	// Unsaved has the records that may not have reached the history file.
	Unsaved []Record `json:"unsaved,omitempty"`
}

func checkpointPath(runDir string) string { return filepath.Join(runDir, "checkpoint.json") }

// Save writes the checkpoint into a run directory.
func (c Checkpoint) Save(runDir string) error {
	return jsonfile.Write(checkpointPath(runDir), checkpointVersion, c)
}

// LoadCheckpoint reads the checkpoint of this boot. With none, or with a damaged
// one, which it sets aside and reports, it returns a fresh start.
func LoadCheckpoint(runDir, boot string) (Checkpoint, error) {
	path := checkpointPath(runDir)
	checkpoint, err := jsonfile.Read[Checkpoint](path, checkpointVersion)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Checkpoint{}, nil
	case err != nil:
		return Checkpoint{}, errors.Join(err, os.Rename(path, jsonfile.AsideName(path)))
	case checkpoint.Boot != boot:
		return Checkpoint{Unsaved: append(checkpoint.Unsaved, checkpoint.Underway...)}, nil
	default:
		return checkpoint, nil
	}
}
