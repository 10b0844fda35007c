package job

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// callTimeout allows for the service manager and for disks as well.
	callTimeout = 30 * time.Second
	// interruptTimeout is how long a hung agent can hold up the next signal.
	interruptTimeout = time.Second
	maxAnswer        = 16 << 20

	statusOK            = 200
	statusInternalError = 500
	statusUnavailable   = 503
)

// refusal is an answer of the agent with any status but 200.
type refusal struct {
	status  int64
	message string
}

func (r *refusal) Error() string { return r.message }

// unavailable reports whether the agent gave no verdict, as opposed to finding fault with the request.
func unavailable(err error) bool {
	answered, ok := errors.AsType[*refusal](err)
	return err != nil && (!ok || answered.status >= statusInternalError)
}

// unreachable reports whether the agent is down, stopping or too busy, any of which may pass.
func unreachable(err error) bool {
	answered, ok := errors.AsType[*refusal](err)
	return err != nil && (!ok || answered.status == statusUnavailable)
}

// client speaks HTTP/1.0, in which an answer is all that comes until the connection closes. A call that
// succeeds allocates nothing once the buffer has grown, as garbage would not be collected below 4 MiB.
type client struct {
	address syscall.SockaddrUnix
	timeout time.Duration
	buffer  []byte
}

func newClient(socket string) *client {
	return &client{address: syscall.SockaddrUnix{Name: socket}, timeout: callTimeout}
}

// post returns an answer that is good until the next call.
func (c *client) post(route string, body object) (value, error) {
	deadline := time.Now().Add(c.timeout)
	fd, err := c.send(route, body, deadline)
	if err == nil {
		err = c.receive(fd, deadline)
		_ = syscall.Close(fd)
	}
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		err = errors.New("none is listening there; start evictd, or give --socket")
	case errors.Is(err, syscall.EAGAIN):
		err = errors.New("it did not answer within " + c.timeout.String())
	case err == nil:
		return parseAnswer(c.buffer)
	}
	return nil, errors.New("cannot reach the agent at " + c.address.Name + ": " + err.Error())
}

// tell makes a request and waits for no answer.
func (c *client) tell(route string) {
	if fd, err := c.send(route, nil, time.Now().Add(interruptTimeout)); err == nil {
		_ = syscall.Close(fd)
	}
}

func (c *client) send(route string, body object, deadline time.Time) (fd int, err error) {
	if fd, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); err != nil {
		return -1, err
	}
	// Another user can fill the backlog, and connect(2) then waits for room as a write does.
	if err := until(deadline, fd, syscall.SO_SNDTIMEO, func() error { return syscall.Connect(fd, &c.address) }); err != nil {
		_ = syscall.Close(fd)
		return -1, err
	}
	c.buffer = append(append(append(c.buffer[:0], "POST "...), route...), " HTTP/1.0\r\nContent-Length: "...)
	c.buffer = append(append(strconv.AppendInt(c.buffer, int64(len(body)), 10), "\r\n\r\n"...), body...)
	// An agent that closes early may have said why, so a failure here is left for the reading to show.
	for rest := c.buffer; len(rest) > 0 && err == nil; {
		err = until(deadline, fd, syscall.SO_SNDTIMEO, func() error {
			n, err := syscall.SendmsgN(fd, rest, nil, nil, syscall.MSG_NOSIGNAL)
			rest = rest[n:]
			return err
		})
	}
	return fd, nil
}

func (c *client) receive(fd int, deadline time.Time) error {
	for c.buffer = c.buffer[:0]; len(c.buffer) < maxAnswer; {
		c.buffer = slices.Grow(c.buffer, 256)
		var n int
		err := until(deadline, fd, syscall.SO_RCVTIMEO, func() (err error) {
			n, err = syscall.Read(fd, c.buffer[len(c.buffer):cap(c.buffer)])
			return err
		})
		switch {
		case n > 0:
			c.buffer = c.buffer[:len(c.buffer)+n]
		// A close with some of the request unread is a reset.
		case len(c.buffer) > 0 && (err == nil || errors.Is(err, syscall.ECONNRESET)):
			return nil
		case err == nil:
			return io.EOF
		default:
			return err
		}
	}
	return errors.New("its answer is over " + strconv.Itoa(maxAnswer) + " bytes")
}

// until makes a call that blocks on the socket, and gives EAGAIN at the deadline; see socket(7).
func until(deadline time.Time, fd, timeoutOption int, call func() error) error {
	for {
		// Zero would mean no limit.
		left := syscall.NsecToTimeval(int64(max(time.Until(deadline), time.Microsecond)))
		if err := syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, timeoutOption, &left); err != nil {
			return err
		}
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func parseAnswer(answer []byte) (value, error) {
	header, body, _ := cut(answer, "\r\n\r\n")
	line, _, _ := cut(header, "\r\n")
	version, status, _ := cut(line, " ")
	code, _, _ := cut(status, " ")
	whole, _ := value(body).next()
	switch n := value(code).number(); {
	case !hasPrefix(version, "HTTP/1."):
		return nil, errors.New("read the agent's answer: it is not HTTP")
	case n != statusOK && whole.member("error") != nil:
		return nil, &refusal{n, whole.member("error").text()}
	case n != statusOK:
		return nil, &refusal{n, "the agent answered " + string(status)}
	case len(whole) == 0 || whole[0] != '{':
		return nil, errors.New("read the agent's answer: it is not a whole JSON object")
	}
	return whole, nil
}
