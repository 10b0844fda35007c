package resident

import (
	"bytes"
	"encoding/binary"
	"iter"
	"reflect"
	"runtime"
	"unsafe"
)

// The layout of the linker's table of functions since Go 1.20; see pcHeader and _func in package runtime.
const (
	tableMagic = 0xfffffff1
	word       = int(unsafe.Sizeof(uintptr(0)))
	// These count words from the ninth byte of the header.
	headerCount, headerNames, headerCodeTables, headerRecords = 0, 3, 6, 7
	// These count bytes from the start of a function's record.
	recordEntry, recordName, recordStackSizes, recordTableCount, recordDataCount, recordSize = 0, 4, 16, 28, 43, 44
	noData                                                                                   = ^uint32(0)
)

// span is a range of addresses.
type span struct{ start, end uintptr }

// functionTable is what the Go runtime reads about a function to grow, scan or preempt a stack that has it.
type functionTable struct {
	// data begins with the header, whose address is base. The other numbers are offsets into it.
	data       []byte
	base, text uintptr

	count, names, codeTables, records int
}

// function is one record of the table.
type function struct {
	name []byte
	// spans has its code and what the runtime reads about it. It is good until the next function.
	spans []span
}

// findFunctionTable looks within the mappings, and returns nil if the table is not of the known layout.
func findFunctionTable(mappings []span) *functionTable {
	// Such a pointer is to the function's record, unless its first instruction is of an inlined call.
	known := runtime.FuncForPC(reflect.ValueOf(landmark).Pointer())
	record := unsafe.Pointer(known)
	for _, m := range mappings {
		if uintptr(record) < m.start || uintptr(record) >= m.end {
			continue
		}
		all := m.bytes()
		fields := all[uintptr(record)-m.start:]
		names := int(uintptr(unsafe.Pointer(unsafe.StringData(known.Name())))-m.start) - int(binary.NativeEndian.Uint32(fields[recordName:]))
		// The header lies just before the names.
		for at := names - 8*word; at >= max(names-256, 0) && names < len(all); at-- {
			t := &functionTable{data: all[at:], base: m.start + uintptr(at), text: known.Entry() - uintptr(binary.NativeEndian.Uint32(fields[recordEntry:]))}
			if t.names = t.header(headerNames); t.number(0) == tableMagic && t.names == names-at {
				t.count, t.codeTables, t.records = t.header(headerCount), t.header(headerCodeTables), t.header(headerRecords)
				return t
			}
		}
	}
	return nil
}

func landmark() {}

// bytes is for a span of the program's own file.
func (s span) bytes() []byte {
	within := unsafe.Pointer(unsafe.StringData("the program's file"))
	return unsafe.Slice((*byte)(unsafe.Add(within, int(s.start-uintptr(within)))), s.end-s.start)
}

func (t *functionTable) header(field int) int { return *(*int)(unsafe.Pointer(&t.data[8+field*word])) }

func (t *functionTable) number(at int) uint32 { return binary.NativeEndian.Uint32(t.data[at:]) }

func (t *functionTable) span(at, length int) span {
	return span{t.base + uintptr(at), t.base + uintptr(at+length)}
}

// record returns where the record of a function lies, and the two lists of offsets that end it.
func (t *functionTable) record(i int) (start, tables, data, end int) {
	start = t.records + int(t.number(t.records+8*i+4))
	tables = start + recordSize
	data = tables + 4*int(t.number(start+recordTableCount))
	return start, tables, data, data + 4*int(t.data[start+recordDataCount])
}

// index is the header and the list by which the runtime finds a record.
func (t *functionTable) index() []span {
	return []span{t.span(0, t.names), t.span(t.records, 8*t.count+4)}
}

// functions yields them all.
func (t *functionTable) functions() iter.Seq[function] {
	return func(yield func(function) bool) {
		// The stack maps and other data of all functions follow the last record.
		_, _, _, allData := t.record(t.count - 1)
		var spans []span
		for i := range t.count {
			start, tables, data, end := t.record(i)
			entry, next := uintptr(t.number(t.records+8*i)), uintptr(t.number(t.records+8*i+8))
			nameAt := t.names + int(t.number(start+recordName))
			name, _, _ := bytes.Cut(t.data[nameAt:], []byte{0})
			// A table has no stated length, but is far shorter than the code that it describes.
			length := 64 + int(next-entry)/4
			spans = append(spans[:0], span{t.text + entry, t.text + next}, t.span(start, end-start), t.span(nameAt, len(name)+1),
				t.span(t.codeTables+int(t.number(start+recordStackSizes)), length))
			for at := tables; at < data; at += 4 {
				spans = append(spans, t.span(t.codeTables+int(t.number(at)), length))
			}
			for at := data; at < end; at += 4 {
				if offset := t.number(at); offset != noData {
					spans = append(spans, t.span(allData+int(offset), length))
				}
			}
			if !yield(function{name, spans}) {
				return
			}
		}
	}
}
