package job

import (
	"math"
	"strconv"
	"time"

	"github.com/evictd/evictd/pod"
)

// What a command line means by saying nothing.
const (
	DefaultNamespace = "default"
	DefaultGrace     = 30 * time.Second
	// Forever is the limit of a bare --wait.
	Forever time.Duration = math.MaxInt64
)

// Spec has the fields of the local runtime's, so that one converts to the other.
type Spec struct {
	Name, Namespace  string
	Priority         int32
	Requests, Limits pod.Resources
	GracePeriod      time.Duration
	Charge           []string
	SharesName       bool
}

// Order is a command line of "evictd run" that has been found valid.
type Order struct {
	Spec
	Command         []string
	Socket          string
	Strict, Cleanup bool
	// Queues means that the job waits for its turn. Hash is then that of the command.
	Queues bool
	Hash   string

	waitLimit time.Duration
	retries   int
	// processors is the caller's own value of processorsVariable.
	processors    string
	hasProcessors bool
	// These are for the child. lastTry means that a failure of the agent is no longer a reason
	// to go back to the queue, and report is the descriptor on which the child reports.
	ticket  string
	lastTry bool
	report  int
}

// Queue applies --wait and --retries, once Cleanup is set.
func (o *Order) Queue(wait bool, limit time.Duration, retries uint16) {
	// A clean-up must not queue behind the jobs that wait for the room it makes.
	if (wait || retries > 0) && !o.Cleanup {
		o.Queues, o.waitLimit, o.retries = true, limit, int(retries)
	}
}

// fields lists what passes from one stage to the next, before the charged directories.
func (o *Order) fields(commandWords *int) (texts []*string, toggles []*bool, counts []*int, amounts []*int64) {
	return []*string{&o.Name, &o.Namespace, &o.Socket, &o.Hash, &o.processors, &o.ticket},
		[]*bool{&o.Strict, &o.Cleanup, &o.Queues, &o.hasProcessors, &o.lastTry},
		[]*int{&o.retries, &o.report, commandWords},
		[]*int64{
			&o.Requests.Memory, &o.Requests.EphemeralStorage, &o.Limits.Memory, &o.Limits.EphemeralStorage,
			(*int64)(&o.GracePeriod), (*int64)(&o.waitLimit),
		}
}

// encode writes the order as a row of quoted words. The command is left to the end of the arguments.
func (o *Order) encode() string {
	var out []byte
	texts, toggles, counts, amounts := o.fields(new(len(o.Command)))
	for _, text := range texts {
		out = strconv.AppendQuote(out, *text)
	}
	for _, toggle := range toggles {
		out = strconv.AppendQuote(out, strconv.FormatBool(*toggle))
	}
	for _, count := range append(counts, new(int(o.Priority))) {
		out = strconv.AppendQuote(out, strconv.Itoa(*count))
	}
	for _, amount := range amounts {
		out = strconv.AppendQuote(out, strconv.FormatInt(*amount, 10))
	}
	for _, directory := range o.Charge {
		out = strconv.AppendQuote(out, directory)
	}
	return string(out)
}

// decode undoes encode. Only this very program writes what it reads, so the form has no version.
func decode(encoded string, args []string) (o Order, ok bool) {
	if encoded == "" {
		return o, false
	}
	ok = true
	next := func() string {
		quoted, err := strconv.QuotedPrefix(encoded)
		encoded, ok = encoded[len(quoted):], ok && err == nil
		word, _ := strconv.Unquote(quoted)
		return word
	}
	number := func() int64 {
		n, err := strconv.ParseInt(next(), 10, 64)
		ok = ok && err == nil
		return n
	}
	var commandWords int
	texts, toggles, counts, amounts := o.fields(&commandWords)
	for _, text := range texts {
		*text = next()
	}
	for _, toggle := range toggles {
		*toggle = next() == "true"
	}
	for _, count := range counts {
		*count = int(number())
	}
	o.Priority = int32(number())
	for _, amount := range amounts {
		*amount = number()
	}
	for ok && encoded != "" {
		o.Charge = append(o.Charge, next())
	}
	if !ok || commandWords < 1 || commandWords >= len(args) {
		return Order{}, false
	}
	o.Command = args[len(args)-commandWords:]
	return o, true
}
