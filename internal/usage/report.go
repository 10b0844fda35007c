// Package usage says whose the bytes and inodes of a filesystem are. It reads with the caller's own rights, and
// changes nothing.
package usage

import "github.com/evictd/evictd/internal/usage/owners"

// The kinds of row beside those of package owners.
const (
	KindDirectory = "directory"
	KindFile      = "file"
	// KindDeleted is named for whoever holds the files open.
	KindDeleted = "deleted"
	// KindCovered is what lies beneath a mount point, where nothing can see it.
	KindCovered = "covered"

	// One of these is the difference between df and the files that were found.
	KindOverhead = "overhead"
	KindUnseen   = "unseen"
	KindSavings  = "savings"
)

// Report is what "du -o json" prints. Its lists are never null.
type Report struct {
	Filesystems []Filesystem `json:"filesystems"`
	Warnings    []string     `json:"warnings"`
}

// Filesystem is a filesystem, or the part of one that was asked about.
type Filesystem struct {
	Mount  string `json:"mount"`
	Type   string `json:"type"`
	Device string `json:"device"`
	// Within is the directory or the owner that was asked about, if it is not the whole filesystem.
	Within string `json:"within,omitempty"`
	// Used and UsedInodes are the sums of the rows. For a whole filesystem they are those of df, if that has any.
	Used       int64 `json:"used"`
	UsedInodes int64 `json:"usedInodes"`
	Capacity   int64 `json:"capacity"`
	Available  int64 `json:"available"`
	// WatchedSeconds is the time over which growth was measured.
	WatchedSeconds float64 `json:"watchedSeconds"`
	// Owners has the largest first.
	Owners []*Row `json:"owners"`
}

// Row is one owner's share. A figure that is unknown is null.
type Row struct {
	owners.Owner
	Bytes  int64 `json:"bytes"`
	Inodes int64 `json:"inodes"`
	// Parts divides the bytes of a container or a pod.
	Parts map[string]int64 `json:"parts,omitempty"`
	// Shared is how many of the bytes are other files' too, and are counted only here.
	Shared int64 `json:"shared,omitempty"`
	// Growth and InodeGrowth are per second, and Writer is who caused most of that.
	Growth      *int64 `json:"growth"`
	InodeGrowth *int64 `json:"inodeGrowth"`
	Writer      string `json:"writer,omitempty"`
	// Remedy frees Reclaimable bytes or, if those are zero or unknown, shows more. It may be empty.
	Reclaimable *int64 `json:"reclaimable"`
	Remedy      string `json:"remedy"`
	// Advice is a sentence on how to keep the space from being used up again.
	Advice string `json:"advice,omitempty"`
}

// Remainder reports whether the row is a difference, and not the size of any files.
func (r *Row) Remainder() bool {
	return r.Kind == KindOverhead || r.Kind == KindUnseen || r.Kind == KindSavings
}
