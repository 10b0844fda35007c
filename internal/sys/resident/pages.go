package resident

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// pageSet has a flag for each page from an address on.
type pageSet struct {
	start, size uintptr
	has         []bool
}

func (p *pageSet) set(s span, has bool) {
	for page := (s.start - p.start) / p.size; page < uintptr(len(p.has)) && p.start+page*p.size < s.end; page++ {
		p.has[page] = has
	}
}

func (p *pageSet) holds(address uintptr) bool { return p.has[(address-p.start)/p.size] }

// keepNeededPages chooses what of the program is about to be locked in memory. All that an eviction
// needs comes in, so that no kill waits for the disk. The rest has mostly served to initialise
// libraries, and goes until it is used again.
func keepNeededPages(also []string) {
	mappings, unchanged := ownMappings()
	table := findFunctionTable(mappings)
	if table == nil { // Then all of the program stays.
		for _, m := range mappings {
			touch(m)
		}
		return
	}
	pages := neededPages(table, mappings, also)
	for _, m := range unchanged {
		divide(m, pages)
		// This splits the page cache's large folios, of which one locked page would hold the whole.
		advise(m, unix.MADV_COLD)
		advise(m, unix.MADV_DONTNEED)
	}
	for _, m := range mappings {
		for address := m.start; address < m.end; address += pages.size {
			if pages.holds(address) {
				touch(span{address, address + 1})
			}
		}
	}
}

// ownMappings returns those of the program's file in order, and those of them that equal the file.
func ownMappings() (all, unchanged []span) {
	build, known := debug.ReadBuildInfo()
	self, err := procfs.Self()
	if err != nil || !known {
		return nil, nil
	}
	// In any other build, read-only data has been relocated.
	static := slices.Contains(build.Settings, debug.BuildSetting{Key: "-buildmode", Value: "exe"}) &&
		slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
	program, _ := self.Executable()
	mappings, _ := self.ProcMaps()
	for _, m := range mappings {
		if m.Pathname != program || !m.Perms.Read {
			continue
		}
		all = append(all, span{m.StartAddr, m.EndAddr})
		if !m.Perms.Write && (m.Perms.Execute || static) {
			unchanged = append(unchanged, span{m.StartAddr, m.EndAddr})
		}
	}
	return all, unchanged
}

// neededPages leaves out only what belongs to functions that are not needed. Nothing tells whose a
// type or a constant is, so they all stay.
func neededPages(table *functionTable, mappings []span, also []string) *pageSet {
	whole, size := span{mappings[0].start, mappings[len(mappings)-1].end}, uintptr(os.Getpagesize())
	pages := &pageSet{whole.start, size, slices.Repeat([]bool{true}, int((whole.end-whole.start)/size))}
	code, described := span{table.text, table.text}, span{table.base, table.base}
	for f := range table.functions() {
		code.end = max(code.end, f.spans[0].end)
		for _, s := range f.spans[1:] {
			described.end = max(described.end, s.start)
		}
	}
	for _, s := range []span{code, described} {
		pages.set(span{s.start + size, s.end - size}, false)
	}
	for _, s := range table.index() {
		pages.set(s, true)
	}
	for f := range table.functions() {
		if needed(f.name, also) {
			for _, s := range f.spans {
				pages.set(s, true)
			}
		}
	}
	return pages
}

// divide gives each page that is not needed a mapping of its own, at about 250 bytes of the kernel's. With
// a page that is used the kernel maps its neighbours, up to a whole folio, but never past the end of a
// mapping. Mappings stay apart if they differ in a flag, and a core dump leaves these out in any case.
func divide(m span, pages *pageSet) {
	for start, odd := m.start, false; start < m.end; odd = !odd {
		end := start + pages.size
		for end < m.end && pages.holds(start) && pages.holds(end) {
			end += pages.size
		}
		if odd {
			advise(span{start, end}, unix.MADV_DONTDUMP)
		}
		start = end
	}
}

// touch reads a byte of each page.
//
//go:norace
func touch(s span) {
	var sum byte
	for data, at := s.bytes(), 0; at < len(data); at += os.Getpagesize() {
		sum += data[at]
	}
	runtime.KeepAlive(sum)
}

// advise needs no error: a failure only leaves more pages mapped.
func advise(s span, advice int) { _ = unix.Madvise(s.bytes(), advice) }
