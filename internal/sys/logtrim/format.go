package logtrim

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
)

// Format is how a log's records are written.
type Format int

// The formats. A long line takes several records in each.
const (
	// JSON is Docker's json-file: an object on each line.
	JSON Format = iota
	// Local is Docker's local driver: a protocol buffer, with its length before and after it (dockerd's
	// daemon/logger/local/doc.go).
	Local
	// CRI is Podman's k8s-file: the time, the stream, F for the end of a line or P for a part, and the text.
	CRI
)

const (
	// dockerSplit is the length at which dockerd splits a line (its daemon/logger/copier.go).
	dockerSplit = 16 << 10
	// lengthBytes is the size of each of the local driver's lengths.
	lengthBytes = 4
)

// localSource begins each record of the local driver: field 1, which is "stdout" or "stderr".
var localSource = []byte("\x0a\x06std")

// recordLength returns that of the record with which the text begins, or zero if it is not whole.
func (f Format) recordLength(text []byte) int {
	if f != Local {
		return bytes.IndexByte(text, '\n') + 1
	}
	if len(text) < lengthBytes {
		return 0
	}
	length := int64(binary.BigEndian.Uint32(text)) + 2*lengthBytes
	if length > int64(len(text)) || !bytes.Equal(text[:lengthBytes], text[length-lengthBytes:length]) {
		return 0
	}
	return int(length)
}

// whole returns the length of the whole records with which the text begins.
func (f Format) whole(text []byte) (length int) {
	for n := 1; n > 0; length += n {
		n = f.recordLength(text[length:])
	}
	return length
}

// firstRecord returns where one begins in a text that was cut anywhere, or -1.
func (f Format) firstRecord(text []byte) int {
	if f != Local {
		if n := f.recordLength(text); n > 0 {
			return n
		}
		return -1
	}
	for at := 0; at+lengthBytes < len(text); at++ {
		if bytes.HasPrefix(text[at+lengthBytes:], localSource) && f.recordLength(text[at:]) > 0 {
			return at
		}
	}
	return -1
}

// firstLine returns where a line of the container's begins in a text that was cut anywhere. Failing that, it is
// firstRecord.
func (f Format) firstLine(text []byte) int {
	first := f.firstRecord(text)
	for at := first; at >= 0; {
		n := f.recordLength(text[at:])
		if n == 0 {
			break
		}
		if at += n; f.endsLine(text[at-n:at]) && f.recordLength(text[at:]) > 0 {
			return at
		}
	}
	return first
}

func (f Format) endsLine(record []byte) bool {
	if f != CRI {
		return len(record) < dockerSplit
	}
	fields := bytes.SplitN(record, []byte(" "), 4)
	return len(fields) == 4 && string(fields[2]) == "F"
}

// mend blanks what is not valid in JSON's records, since dockerd's readers stop there. A write that failed halfway
// has the next record on its line, and that one stays.
func (f Format) mend(text []byte) {
	if f != JSON {
		return
	}
	for line := range bytes.Lines(text) {
		if json.Valid(line) {
			continue
		}
		if last := bytes.LastIndex(line, []byte(`{"log":`)); last > 0 && json.Valid(line[last:]) {
			line = line[:last]
		}
		for i := range line {
			line[i] = ' '
		}
	}
}

// conmon's empty parts of a line, which add nothing to the line that follows. The time has a fixed layout but for
// its zone (Podman's libpod/logs/log.go), so there are these two lengths.
const (
	shortPart = "1970-01-01T00:00:00.000000000Z stdout P \n"
	longPart  = "1970-01-01T00:00:00.000000000+00:00 stdout P \n"
)

// filler returns so many bytes that a reader makes nothing of, if there are such.
func (f Format) filler(length int) ([]byte, bool) {
	switch {
	case f == JSON:
		return bytes.Repeat([]byte(" "), length), true
	case f == Local && length < padOverhead:
		return nil, false
	case f == Local:
		head, foot := padEnds(int64(length))
		return slices.Concat(head, make([]byte, length-padOverhead), foot), true
	}
	for long := length / len(longPart); long >= 0; long-- {
		if rest := length - long*len(longPart); rest%len(shortPart) == 0 {
			return append(bytes.Repeat([]byte(longPart), long), bytes.Repeat([]byte(shortPart), rest/len(shortPart))...), true
		}
	}
	return nil, false
}
