package job

import (
	"cmp"
	"math"
	"path"
	"strconv"
	"time"

	"github.com/evictd/evictd/internal/sys/rundir"
	"github.com/evictd/evictd/pod"
)

// These bound what is plain. They are within the local runtime's own limits.
const (
	longestName  = 253
	longestGrace = 24 * time.Hour
	leastLimit   = 4 << 20
	mostCharged  = 32
)

// ParsePlain reads the usual command lines of "evictd run", with their charged directories as written.
// It leaves to the full parser whatever is unusual or wrong, and so has no error of its own to give.
func ParsePlain(args []string) (o Order, ok bool) {
	// As a plugin of kubectl, the program has no such command.
	if len(args) < 2 || args[1] != "run" || hasPrefix(path.Base(args[0]), "kubectl-") {
		return o, false
	}
	p := parser{Order: Order{Spec: Spec{Namespace: DefaultNamespace, GracePeriod: DefaultGrace}}, limit: Forever}
	for args = args[2:]; len(args) > 0 && hasPrefix(args[0], "-"); {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		} else if p.toggle(word) {
			continue
		}
		flag, value, joined := cut(word, "=")
		if !joined {
			if len(args) == 0 || flag == "--wait" {
				return o, false
			}
			value, args = args[0], args[1:]
		}
		if !p.set(flag, value) {
			return o, false
		}
	}
	if p.Command = args; !p.valid() {
		return o, false
	}
	p.Socket = cmp.Or(p.Socket, rundir.ClientSocket())
	p.Queue(p.wait, p.limit, p.retries)
	return p.Order, true
}

type parser struct {
	Order
	wait    bool
	limit   time.Duration
	retries uint16
}

func (p *parser) toggle(flag string) bool {
	switch flag {
	case "--strict":
		p.Strict = true
	case "--cleanup":
		p.Cleanup = true
	case "--wait":
		p.wait, p.limit = true, Forever
	default:
		return false
	}
	return true
}

func (p *parser) set(flag, value string) bool {
	var err error
	switch flag {
	case "--name":
		p.Name = value
	case "--namespace":
		p.Namespace = value
	case "--socket":
		p.Socket = value
	case "--charge":
		p.Charge = append(p.Charge, value)
	case "--request":
		return addResources(&p.Requests, value)
	case "--limit":
		return addResources(&p.Limits, value)
	case "--grace-period":
		p.GracePeriod, err = time.ParseDuration(value)
	case "--wait":
		p.limit, err = time.ParseDuration(value)
		p.wait = true
		return err == nil && p.limit >= 0
	case "--priority":
		priority, err := strconv.ParseInt(value, 0, 32)
		p.Priority = int32(priority)
		return err == nil
	case "--retries":
		retries, err := strconv.ParseUint(value, 0, 16)
		p.retries = uint16(retries)
		return err == nil
	default:
		return false
	}
	return err == nil
}

func (p *parser) valid() bool {
	if len(p.Command) == 0 {
		return false
	}
	_, notDuration := time.ParseDuration(p.Command[0])
	within := func(request, limit int64) bool { return limit == 0 || request <= limit }
	return (!p.wait || notDuration != nil) && plainName(p.Name) && plainName(p.Namespace) &&
		within(p.Requests.Memory, p.Limits.Memory) && within(p.Requests.EphemeralStorage, p.Limits.EphemeralStorage) &&
		within(leastLimit, p.Limits.Memory) && p.GracePeriod >= 0 && p.GracePeriod <= longestGrace && len(p.Charge) <= mostCharged
}

func plainName(name string) bool {
	for i, c := range []byte(name) {
		alphanumeric := c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !alphanumeric && (i == 0 || c != '.' && c != '_' && c != '-') {
			return false
		}
	}
	return name != "" && len(name) <= longestName
}

// addResources takes whole amounts above zero, each of them once.
func addResources(r *pod.Resources, list string) bool {
	for _, item := range split(list, ",") {
		name, size, _ := cut(item, "=")
		amount := &r.Memory
		if name == "ephemeral-storage" {
			amount = &r.EphemeralStorage
		} else if name != "memory" {
			return false
		}
		digits := 0
		for digits < len(size) && size[digits] >= '0' && size[digits] <= '9' {
			digits++
		}
		count, err := strconv.ParseUint(size[:digits], 10, 32)
		unit := unitOf(size[digits:])
		if err != nil || *amount != 0 || count == 0 || size[0] == '0' || unit == 0 || int64(count) >= math.MaxInt64/unit {
			return false
		}
		*amount = int64(count) * unit
	}
	return true
}

func unitOf(suffix string) int64 {
	switch suffix {
	case "":
		return 1
	case "Ki":
		return 1 << 10
	case "Mi":
		return 1 << 20
	case "Gi":
		return 1 << 30
	case "M":
		return 1e6
	case "G":
		return 1e9
	default:
		return 0
	}
}
