// Hog is the workload of the tests: it takes memory, disk, inodes or PIDs at a set pace.
//
// It takes its initial amounts, prints "ready", waits if asked to, grows to its full amounts,
// prints "holding", and keeps them until it is ended. Its -help lists the flags.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

func main() {
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "hog:", err)
		os.Exit(2)
	}
	switch {
	case o.daemon:
		err = daemonise()
	case o.mainThreadExits:
		runWithoutMainThread(o)
	default:
		err = run(o)
	}
	if err != nil {
		fail(err)
	}
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "hog:", err)
	os.Exit(1)
}

func run(o options) error {
	reserveThreads()
	terms, starts := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	signal.Notify(starts, syscall.SIGUSR1)
	// Children that are killed give their PIDs back at once.
	signal.Ignore(syscall.SIGCHLD)
	go answerTerm(terms, o)

	memory := heap{quarterRandom: o.quarterRandom}
	appetites := o.appetites(&memory)
	// Else the collector would close the file, and free it if it is unlinked.
	defer runtime.KeepAlive(appetites)
	for _, a := range appetites {
		if err := a.growTo(int64(a.initial), 0); err != nil {
			return err
		}
	}
	fmt.Println("ready")
	if o.waitSignal {
		<-starts
	}
	for o.waitFile != "" && !exists(o.waitFile) {
		time.Sleep(tick)
	}

	var growing sync.WaitGroup
	for _, a := range appetites {
		growing.Go(func() {
			if err := a.growTo(int64(a.total), int64(a.rate)); err != nil {
				fail(err)
			}
		})
	}
	growing.Wait()
	fmt.Println("holding")

	switch {
	case o.forkStorm:
		return forkStorm(o.ignoreTerm)
	case o.swing:
		return memory.swing(appetites[0])
	case o.reread > 0:
		return reread(o.dir, int64(o.reread), o.mapped)
	case !o.exit:
		select {}
	}
	return nil
}

func answerTerm(terms <-chan os.Signal, o options) {
	for range terms {
		fmt.Println("got SIGTERM")
		if !o.ignoreTerm {
			time.Sleep(o.termDelay)
			os.Exit(0)
		}
	}
}

// reserveThreads leaves the runtime some idle threads, because it crashes when it cannot start
// one, and a hog must outlive the node's last free PID.
func reserveThreads() {
	const threads = 5
	runtime.GOMAXPROCS(1)
	var locked, released sync.WaitGroup
	locked.Add(threads)
	for range threads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}

// daemonise starts the hog again in a new session, to be orphaned when this process exits.
func daemonise() error {
	daemon := exec.Command("/proc/self/exe", slices.Concat(os.Args[1:], []string{"--daemon=false"})...)
	daemon.Args[0] = os.Args[0]
	daemon.Stdout, daemon.Stderr = os.Stdout, os.Stderr
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := daemon.Start(); err != nil {
		return err
	}
	fmt.Println("daemon", daemon.Process.Pid)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
