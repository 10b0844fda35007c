package usage

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/extents"
	"github.com/evictd/evictd/internal/sys/mounts"
	"github.com/evictd/evictd/internal/usage/owners"
)

// worthwhile is the share of an owner in use that its remedy must free, or else the row offers a closer look.
const worthwhile = 10

// largeLog is the size from which a trim can free something.
const largeLog = 2 << 20

// rows are those of one filesystem.
type rows struct {
	all []*Row
	// at is keyed by the filesystem's own paths, and holders by the kind and name of who holds deleted files.
	at      map[string]*Row
	holders map[[2]string]*Row
}

func (r *rows) add(row *Row) *Row {
	r.all = append(r.all, row)
	return row
}

// containing returns the row that a path of the filesystem counts under, or nil.
func (r *rows) containing(path string) *Row {
	for r.at[path] == nil && filepath.Dir(path) != path {
		path = filepath.Dir(path)
	}
	return r.at[path]
}

func (r *Row) add(t dirtree.Tally) {
	r.Bytes, r.Inodes, r.Shared = r.Bytes+t.Bytes, r.Inodes+t.Inodes, r.Shared+t.Shared
}

func (m *measurement) scan(ctx context.Context, t *target) (*rows, error) {
	holdings := map[dirtree.Identity]owners.Holding{}
	if m.Owner == "" {
		holdings = covered(m.table, t.trees)
		maps.Copy(holdings, m.book.Holdings)
	}
	t.scan.ByInodes, t.scan.Reflinks, t.scan.Claims = m.ByInodes, extents.Reflinks(t.mount.Type), map[dirtree.Identity]*dirtree.Claim{}
	for identity := range holdings {
		t.scan.Claims[identity] = &dirtree.Claim{}
	}
	tops := make([]*dirtree.Branch, len(t.trees))
	for i, tree := range t.trees {
		var err error
		// The directory that was asked about is looked into, whoever's it is.
		if tops[i], err = t.scan.Run(ctx, tree.FD, tree.Root, m.Path != "" && tree.Point == t.top()); err != nil {
			return nil, err
		}
	}
	r := &rows{at: map[string]*Row{}, holders: map[[2]string]*Row{}}
	r.addClaims(holdings, t.scan.Claims)
	for i, top := range tops {
		if m.Owner != "" {
			m.addPart(r, t, i, top)
		} else if top.Inodes > 0 {
			r.addDirectories(t, t.trees[i], top, m.Path == "")
		}
	}
	r.noteNesting()
	return r, nil
}

func (t *target) top() string {
	if t.whole() {
		return t.mount.Point
	}
	return t.within
}

func (r *rows) addClaims(holdings map[dirtree.Identity]owners.Holding, claims map[dirtree.Identity]*dirtree.Claim) {
	of := map[*owners.Owner]*Row{}
	for identity, claim := range claims {
		h := holdings[identity]
		if claim.Path == "" {
			continue
		}
		if of[h.Owner] == nil {
			of[h.Owner] = r.add(&Row{Owner: *h.Owner, Parts: map[string]int64{}, Reclaimable: new(int64)})
		}
		row := of[h.Owner]
		if r.at[claim.Path] = row; h.Part != "" {
			row.Parts[h.Part] += claim.Bytes
		}
		if row.add(claim.Tally); h.Spare || row.Idle && !h.Kept {
			*row.Reclaimable += max(claim.Bytes-claim.Shared, 0)
		}
	}
	for _, row := range of {
		if row.Remedy = row.Remove; !row.Idle && row.Look != "" && *row.Reclaimable <= row.Bytes/worthwhile {
			row.Remedy, *row.Reclaimable = row.Look, 0
		}
		if logs := row.Parts[owners.PartLogs]; row.Kind == owners.KindContainer && logs >= largeLog && logs > row.Bytes/worthwhile {
			row.Advice = "With --trim-container-logs, the agent cuts its log down to the last lines when the disk runs short."
		}
		if row.Undecided {
			row.Reclaimable = nil
		}
	}
}

// divide returns the entries of a top, or with descend the heaps in them, and last what is left of it.
func divide(scan *dirtree.Scan, top *dirtree.Branch, descend bool) (branches []*dirtree.Branch) {
	rest := &dirtree.Branch{Tally: top.Tally, Path: top.Path}
	for _, part := range top.Parts {
		if rest.Remove(part); descend {
			branches = append(branches, scan.Heaps(part)...)
		} else {
			branches = append(branches, part)
		}
	}
	return append(branches, rest)
}

func (r *rows) addBranch(name string, tree mounts.Tree, b *dirtree.Branch) *Row {
	row := r.add(&Row{Owner: owners.Owner{Kind: KindFile, Name: name, Path: tree.Outer(b.Path)}})
	if r.at[b.Path] = row; !b.File {
		row.Kind, row.Remedy = KindDirectory, owners.Deeper(row.Path)
	}
	row.add(b.Tally)
	return row
}

func (r *rows) addDirectories(t *target, tree mounts.Tree, top *dirtree.Branch, descend bool) {
	branches, first := []*dirtree.Branch{top}, tree.Point == t.top()
	if first {
		branches = divide(&t.scan, top, descend)
	} else if descend { // A further mount is a directory like any other.
		top.Parts = slices.DeleteFunc(top.Parts, func(part *dirtree.Branch) bool { return part.File })
		branches = t.scan.Heaps(top)
	}
	for _, b := range branches {
		r.addBranch(tree.Outer(b.Path), tree, b)
	}
	if first && !descend {
		r.at[top.Path].Remedy = "" // It is the command that has just been given.
	}
}

// noteNesting marks the directories whose rows leave out others, and so differ from what du(1) says.
func (r *rows) noteNesting() {
	for path := range r.at {
		if above := r.containing(filepath.Dir(path)); above != nil && above != r.at[path] && above.Kind == KindDirectory {
			above.Detail = "the rest of it"
		}
	}
}
