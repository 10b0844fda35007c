package dirtree

import (
	"hash/crc32"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/extents"
)

const (
	// Every file of examinedSize or more has its extents examined. That costs several times its stat, so of the smaller
	// files only a sample has: about one for each examinedSize that they hold.
	examinedSize = 1 << 20
	// maxExtents is how many shared extents are remembered. Any more are taken to be shared with other files.
	maxExtents = 1 << 16
)

// clones follows the shared extents of the trees on one filesystem.
type clones struct {
	// classes is indexed by classOf.
	classes [4]class
	extents map[extent]references
}

// class is the files that are alike in being small, and in being kept. Its amounts are bytes.
type class struct {
	// examined stands for all, and shared is part of it.
	all, examined, shared float64
}

const (
	smallClass = 1 << iota
	keptClass
)

func classOf(small, kept bool) (index uint8) {
	if small {
		index |= smallClass
	}
	if kept {
		index |= keptClass
	}
	return index
}

// extent is matched whole. Compressed extents would seem to overlap their neighbours.
type extent struct{ physical, length int64 }

type references struct {
	// bytes and class are those under which it was first counted.
	bytes          float64
	class          uint8
	repeated, kept bool
}

// clonesHere needs s.mu held.
func (s *Sizer) clonesHere() *clones {
	if s.clones == nil {
		s.clones = map[uint64]*clones{}
	}
	if s.clones[s.tree.Device] == nil {
		s.clones[s.tree.Device] = &clones{extents: map[extent]references{}}
	}
	return s.clones[s.tree.Device]
}

// sample reports whether a file is to be examined. It goes by name and length, so that every walk makes the same
// choice, and the copy of a tree has the same sample as the tree.
func (s *Sizer) sample(name []byte, length uint64, bytes int64) bool {
	if bytes >= examinedSize {
		return true
	}
	s.small.Add(bytes)
	const spread = 0x9e3779b97f4a7c15 // Fibonacci hashing: the top bits of the product depend on all those of the key.
	return int64((uint64(crc32.ChecksumIEEE(name))+length<<32)*spread>>32)%examinedSize < bytes
}

// countSmall follows the walk of a tree.
func (s *Sizer) countSmall() {
	if bytes := s.small.Swap(0); bytes > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clonesHere().classes[classOf(true, s.tree.Kept)].all += float64(bytes)
	}
}

// examine closes the file. What cannot be read of it counts as its own.
func (s *Sizer) examine(fd int, bytes int64, sampled bool) {
	defer unix.Close(fd)
	index, weight := classOf(sampled, s.tree.Kept), 1.0
	if sampled {
		weight = examinedSize / float64(bytes)
	}
	shared, _ := extents.Shared(fd, func(physical, length int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clonesHere().note(extent{physical, length}, references{bytes: float64(length) * weight, class: index, kept: s.tree.Kept})
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.clonesHere().classes[index]
	c.examined += float64(bytes) * weight
	c.shared += float64(min(shared, bytes)) * weight
	if !sampled {
		c.all = c.examined
	}
}

func (c *clones) note(e extent, fresh references) {
	if known, ok := c.extents[e]; ok {
		known.repeated, known.kept = true, known.kept || fresh.kept
		c.extents[e] = known
	} else if len(c.extents) < maxExtents {
		c.extents[e] = fresh
	}
}

// total takes an extent that the trees have more than once for their own, as after a cp(1) within them. FIEMAP
// does not say who else has it.
func (c *clones) total() (total Shared) {
	var own, freed [len(c.classes)]float64
	for _, e := range c.extents {
		if e.repeated {
			own[e.class] += e.bytes
		}
		if e.repeated && !e.kept {
			freed[e.class] += e.bytes
		}
	}
	for i, files := range c.classes {
		if files.examined == 0 {
			continue
		}
		scale := files.all / files.examined
		total.Borrowed += int64(max(files.shared-own[i], 0) * scale)
		total.Repeated += int64(min(own[i], files.shared) * scale)
		if i&keptClass == 0 {
			total.repeatedFreed += int64(min(freed[i], files.shared) * scale)
			total.Stays.Bytes += int64(max(files.shared-freed[i], 0) * scale)
		}
	}
	return total
}
