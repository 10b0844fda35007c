// Package logtail keeps the last lines of an evicted pod's logs.
package logtail

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// MaxBytes bounds a pod's tail, and maxLines each container's part of it.
	MaxBytes = 4 << 10
	maxLines = 40
	// maxLogs is how many of a pod's containers are looked at.
	maxLogs = 8
	// window is how much of a file's end is read. Daemons split lines at 16 KiB.
	window = 128 << 10
	// readTimeout is how long a slow disk may hold up the removal of a pod.
	readTimeout = 250 * time.Millisecond
)

// Log is a container's current log file.
type Log struct {
	Container string
	Path      string
	// JSON means Docker's json-file format. Otherwise the format is CRI's.
	JSON bool
}

// Held is logs that can be read even after their daemon has removed them.
type Held struct {
	// wanted gets true from Tail, or is closed.
	wanted chan bool
	tail   chan string
}

// Hold opens the logs in a goroutine, so that a slow disk does not delay the caller.
func Hold(logs []Log) *Held {
	h := &Held{wanted: make(chan bool, 1), tail: make(chan string, 1)}
	go func() { h.tail <- h.serve(logs[:min(len(logs), maxLogs)]) }()
	return h
}

// Tail returns the last lines and closes the files. Call it once at most.
func (h *Held) Tail() string {
	h.wanted <- true
	select {
	case tail := <-h.tail:
		return tail
	case <-time.After(readTimeout):
		return ""
	}
}

// Close closes the files, if Tail has not. It is the last call.
func (h *Held) Close() { close(h.wanted) }

func (h *Held) serve(logs []Log) string {
	files := make([]*os.File, len(logs))
	for i, log := range logs {
		// A FIFO would block the open, and a link could lead to somebody else's file.
		if file, err := os.OpenFile(log.Path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0); err == nil {
			files[i] = file
			defer func() { _ = file.Close() }()
		}
	}
	if !<-h.wanted {
		return ""
	}
	var tail strings.Builder
	for i, log := range logs {
		var heading string
		if len(logs) > 1 {
			heading = "==> " + log.Container[:min(len(log.Container), 63)] + " <==\n"
		}
		if text := lastLines(decode(readEnd(files[i]), log.JSON), MaxBytes/len(logs)-len(heading)); text != "" {
			tail.WriteString(heading + text)
		}
	}
	return tail.String()
}

// readEnd returns the whole lines within the window. A file that is nil has none.
func readEnd(file *os.File) []byte {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text := make([]byte, min(info.Size(), window))
	n, _ := file.ReadAt(text, info.Size()-int64(len(text))) // A file that was cut meanwhile gives less.
	if text = text[:n]; info.Size() > window {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text
}

// decode returns what the container wrote. A full disk leaves broken lines, which are skipped.
func decode(text []byte, isJSON bool) string {
	var output strings.Builder
	for line := range bytes.Lines(text) {
		if isJSON {
			var entry struct{ Log string }
			if json.Unmarshal(line, &entry) == nil {
				output.WriteString(entry.Log)
			}
		} else if fields := bytes.SplitN(line, []byte(" "), 4); len(fields) == 4 { // Time, stream, tag and text.
			if partial := bytes.HasPrefix(fields[2], []byte("P")); partial {
				fields[3] = bytes.TrimSuffix(fields[3], []byte("\n"))
			}
			output.Write(fields[3])
		}
	}
	return output.String()
}

func lastLines(text string, limit int) string {
	if text = strings.TrimSuffix(text, "\n"); text == "" {
		return ""
	}
	lines := strings.Split(text[max(len(text)+1-limit, 0):], "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(len(lines)-maxLines, 0):], "\n"), "?") + "\n"
}
