package dirtree

// Shared is the part of some trees that has its blocks in common with other files.
type Shared struct {
	// Stays is what deleting the trees that are not kept would fail to free.
	Stays Size
	// Borrowed is how many bytes of all the trees may have been there before them, and so took no space.
	Borrowed int64
	// Repeated is the bytes that the trees have more than once, counted once. They are not in Borrowed, though a
	// further copy may lie elsewhere.
	Repeated int64
	// repeatedFreed is the part of Repeated that is neither in Stays nor in a kept tree.
	repeatedFreed int64
}

// MadeAtMost corrects s for an owner that has written no more than the bytes given. Whatever it has repeated beyond
// them came from a file elsewhere. That is taken first from the trees that are kept, which may be older than the owner.
func (s Shared) MadeAtMost(written int64) Shared {
	made, freed := min(s.Repeated, written), min(s.repeatedFreed, written)
	s.Borrowed += s.Repeated - made
	s.Stays.Bytes += s.repeatedFreed - freed
	s.Repeated, s.repeatedFreed = made, freed
	return s
}

// linked is a file that has several names.
type linked struct {
	device uint64
	bytes  int64
	// unseen counts the names that have not been found, and keptNames those in trees that are kept.
	unseen, keptNames int32
	// countedAsKept means that its first name was in such a tree, and older that it dates from before Sizer.Since.
	countedAsKept, older bool
}

// noteLink reports whether this is the first name of the file to be found.
func (s *Sizer) noteLink(file Identity, names uint32, bytes, modified int64) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	link, seen := s.links[file]
	if !seen {
		link = linked{device: s.tree.Device, bytes: bytes, unseen: int32(names), countedAsKept: s.tree.Kept, older: modified < s.Since.Unix()}
	}
	if link.unseen--; s.tree.Kept {
		link.keptNames++
	}
	if s.links == nil {
		s.links = map[Identity]linked{}
	}
	s.links[file] = link
	return !seen
}

// Shared returns, by device, what the trees that have been sized share through hard links, reflinks and snapshots.
func (s *Sizer) Shared() map[uint64]Shared {
	s.mu.Lock()
	defer s.mu.Unlock()
	devices := map[uint64]Shared{}
	for device, found := range s.clones {
		devices[device] = found.total()
	}
	for _, link := range s.links {
		shared := devices[link.device]
		if !link.countedAsKept && (link.unseen > 0 || link.keptNames > 0) {
			shared.Stays.add(link.bytes / BlockSize)
		}
		if link.unseen > 0 && link.older {
			shared.Borrowed += link.bytes
		}
		devices[link.device] = shared
	}
	return devices
}
