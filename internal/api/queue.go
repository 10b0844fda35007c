package api

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/apierror"
)

// queue is a kind of request. A request of a user who is no admin waits for a slot in its queue
// before the server sees it, and keeps the slot until its answer has gone out. Until then its
// bytes stay in the kernel.
type queue int

const (
	quickQueue queue = iota
	// uploadQueue takes the requests of any route whose body may be over smallBody, or is not expected.
	uploadQueue
	reportQueue
	// followQueue takes the reports that are followed, and endQueue what waits for a pod to go.
	followQueue
	endQueue
	queueCount
)

// slotsPerUser is sized so that one user's requests hold a few MiB in each queue.
var slotsPerUser = [queueCount]int{quickQueue: 16, uploadQueue: 1, reportQueue: 2, followQueue: 64, endQueue: 32}

const (
	// sharedUsers is how many users' slots there are in all. One person may have many UIDs; see subuid(5).
	sharedUsers = 4
	smallBody   = 2 << 10
	// A header line costs a map entry, however short it is.
	maxHeaderBytes = 8 << 10
	maxHeaderLines = 100
	headerTimeout  = 5 * time.Second
)

var errHeaderTooLarge = apierror.New(http.StatusRequestHeaderFieldsTooLarge, "the request header is over %d bytes or %d lines", maxHeaderBytes, maxHeaderLines)

// slots has a semaphore for each queue.
type slots [queueCount]chan struct{}

func newSlots(users int) (s slots) {
	for q, count := range slotsPerUser {
		s[q] = make(chan struct{}, users*count)
	}
	return s
}

// await returns a connection's queue once that is known. MSG_PEEK leaves the request
// for the server to read; see recv(2).
func (l *listener) await(socket syscall.Conn) (q queue, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return q, err
	}
	waitErr := raw.Read(func(fd uintptr) (complete bool) {
		l.peeking.Lock()
		defer l.peeking.Unlock()
		n, _, peekErr := unix.Recvfrom(int(fd), l.head[:], unix.MSG_PEEK)
		if n <= 0 {
			return peekErr != unix.EAGAIN
		}
		q, complete, err = classify(l.mux, l.head[:n])
		return complete || err != nil
	})
	if waitErr != nil {
		return q, fmt.Errorf("the request did not come within %s", headerTimeout)
	}
	return q, err
}

// classify takes the first bytes of a request, and reports whether they hold the header and any small body.
func classify(mux *http.ServeMux, head []byte) (q queue, complete bool, err error) {
	lines, body := 0, head
	for line := range bytes.Lines(head) {
		body = body[len(line):]
		if complete = string(line) == "\r\n" || string(line) == "\n"; complete {
			break
		}
		lines++
	}
	switch {
	case lines > maxHeaderLines, !complete && len(head) >= maxHeaderBytes:
		return q, false, errHeaderTooLarge
	case !complete:
		return q, false, nil
	}
	r, _ := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(head), len(head)))
	if r == nil { // The server says what is wrong.
		return q, true, nil
	}
	// A small body that never comes would keep a slot that the gates need.
	if q = queueOf(mux, r); q != uploadQueue && int64(len(body)) < r.ContentLength {
		return uploadQueue, len(head) >= maxHeaderBytes, nil
	}
	return q, true, nil
}

func queueOf(mux *http.ServeMux, r *http.Request) queue {
	handler, _ := mux.Handler(r)
	e, routed := handler.(endpoint)
	switch {
	// The server waits for any body, even one that no handler reads. Over TCP that would let one
	// caller keep the slots of everyone's health checks.
	case r.ContentLength < 0, r.ContentLength > smallBody, r.ContentLength > 0 && (!routed || r.Method != http.MethodPost):
		return uploadQueue
	case r.URL.Path == "/v1/events" && r.URL.Query().Has("follow") && r.URL.Query().Get("follow") != "false":
		return followQueue
	default:
		return e.queue
	}
}
