package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// disposableMark exists in the test nodes and in the guest.
const disposableMark = "/run/disposable"

// amount is a number with an optional Ki, Mi or Gi, or "max".
type amount int64

const unbounded amount = math.MaxInt64

func (a *amount) String() string { return strconv.FormatInt(int64(*a), 10) }

func (a *amount) Set(text string) error {
	if text == "max" {
		*a = unbounded
		return nil
	}
	shift := 0
	for i, suffix := range []string{"Ki", "Mi", "Gi"} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			text, shift = number, 10*(i+1)
			break
		}
	}
	value, err := strconv.ParseUint(text, 10, 62-shift)
	*a = amount(value << shift)
	return err
}

// plan is how much of one resource to take, and how fast.
type plan struct {
	initial, total, rate amount
}

func (p *plan) register(flags *flag.FlagSet, name, unit string) {
	flags.Var(&p.total, name, unit+" to hold in the end, or max")
	flags.Var(&p.initial, name+"-initial", unit+" to hold before ready")
	flags.Var(&p.rate, name+"-rate", unit+" to take each second (default: no limit)")
}

type options struct {
	memory, disk, inodes, pids, log plan
	reread                          amount

	dir, waitFile, shared          string
	unlink, fallocate, forkStorm   bool
	waitSignal, ignoreTerm, daemon bool
	exit, swing, zombies, mapped   bool
	quarterRandom, mainThreadExits bool
	termDelay                      time.Duration
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("hog", flag.ExitOnError)
	o.memory.register(flags, "memory", "bytes of anonymous memory")
	o.disk.register(flags, "disk", "bytes of one file")
	o.inodes.register(flags, "inodes", "empty files")
	o.pids.register(flags, "pids", "sleeping children")
	o.log.register(flags, "log", "bytes of output")
	flags.StringVar(&o.dir, "dir", os.TempDir(), "where files go")
	flags.StringVar(&o.shared, "shared", "", "take the memory as "+strings.Join(slices.Sorted(maps.Keys(sharedKinds)), ", "))
	flags.BoolVar(&o.quarterRandom, "quarter-random", false, "fill a quarter of each anonymous page with what does not compress")
	flags.BoolVar(&o.unlink, "unlink", false, "unlink the file and keep it open")
	flags.BoolVar(&o.fallocate, "fallocate", false, "allocate the file's blocks instead of writing them")
	flags.Var(&o.reread, "reread", "then write this many bytes and read them over and over")
	flags.BoolVar(&o.mapped, "mapped", false, "reread by page faults instead of read(2)")
	flags.BoolVar(&o.forkStorm, "fork-storm", false, "then fork from several processes, undeterred by failure")
	flags.BoolVar(&o.zombies, "zombies", false, "let the children exit, and never reap them")
	flags.BoolVar(&o.swing, "swing", false, "then drop to the initial memory and grow again, over and over")
	flags.BoolVar(&o.exit, "exit", false, "then exit")
	flags.BoolVar(&o.mainThreadExits, mainThreadFlag, false, "end the main thread before ready, and go on in the others")
	flags.BoolVar(&o.waitSignal, "wait-signal", false, "wait for SIGUSR1 before growing")
	flags.StringVar(&o.waitFile, "wait-file", "", "wait for this file before growing")
	flags.BoolVar(&o.ignoreTerm, "ignore-term", false, "live on after SIGTERM")
	flags.DurationVar(&o.termDelay, "term-delay", 0, "how long obeying SIGTERM takes")
	flags.BoolVar(&o.daemon, "daemon", false, "go on in a new session and let the parent exit")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.swing && o.memory.total <= o.memory.initial {
		return o, errors.New("--swing needs more --memory than --memory-initial")
	}
	if _, known := sharedKinds[o.shared]; o.shared != "" && (!known || o.swing) {
		return o, fmt.Errorf("--shared %s is unknown, or is given with --swing", o.shared)
	}
	boundless := o.forkStorm || o.reread == unbounded
	for _, p := range []plan{o.memory, o.disk, o.inodes, o.pids, o.log} {
		boundless = boundless || max(p.initial, p.total) == unbounded
	}
	if boundless && !exists(disposableMark) {
		return o, errors.New("will not take without bound on a machine that has no " + disposableMark)
	}
	return o, nil
}

// appetites returns that for memory first.
func (o options) appetites(memory *heap) []*appetite {
	child := sleeper
	if o.zombies {
		child = zombie
	}
	file := &bigFile{dir: o.dir, unlink: o.unlink, fallocate: o.fallocate}
	files := &emptyFiles{parent: o.dir}
	grow := memory.grow
	if o.shared != "" {
		grow = func(size int64) error { return sharedKinds[o.shared](o.dir, int(size)) }
	}
	return []*appetite{
		{plan: o.memory, take: grow, grain: page, bite: 4 << 20},
		{plan: o.disk, take: file.grow, grain: page, bite: int64(len(block))},
		{plan: o.inodes, take: files.add, grain: 1, bite: 1},
		{plan: o.pids, take: func(int64) error { return forkChild(child, o.ignoreTerm) }, grain: 1, bite: 1},
		{plan: o.log, take: chatter, grain: page, bite: page},
	}
}

// chatter prints one line of so many bytes.
func chatter(bytes int64) error {
	_, err := fmt.Println(strings.Repeat(".", int(bytes)-1))
	return err
}
