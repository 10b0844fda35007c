// Command demo shows one whole cycle on a small node that it makes and removes:
// pressure, a refusal, an eviction with its reason, and recovery.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/evictd/evictd/test/node"
)

func main() {
	picturePath := flag.String("picture", "", "draw the status under pressure into this SVG `file`")
	flag.Parse()
	if err := run(*picturePath); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(picturePath string) (err error) {
	binaries, err := node.Build(node.Agent)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binaries.Close()) }()
	n, err := node.New(binaries, node.Config{Memory: 512 * node.MiB, Disks: []node.Disk{{Size: 512 * node.MiB}}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()

	s := &show{node: n}
	s.say("A disposable node with a 512Mi disk. The agent wants 250Mi of it free, and waits 3 s before it evicts.")
	s.start("started", "evictd --eviction-soft 'nodefs.available<250Mi' --eviction-soft-grace-period nodefs.available=3s"+
		" --eviction-pressure-transition-period 2s")

	s.say("Some files are no pod's.")
	s.run(0, "install -d /var/lib/backups /var/lib/apt/lists")
	s.run(0, "fallocate -l 18MiB /var/lib/backups/monday.tar")
	s.run(0, "fallocate -l 6MiB /var/lib/apt/lists/main")

	s.say("Three pods: the largest keeps within its request, one is small, and one never stops writing.")
	database := s.start("holding", "evictd run --name database --request ephemeral-storage=200Mi -- hog --disk 170Mi")
	web := s.start("holding", "evictd run --name web -- hog --disk 5Mi")
	greedy := s.start("ready", "evictd run --name greedy --priority 100 -- hog --disk max --disk-rate 20Mi")

	s.awaitAdmission(false)
	s.say("The disk is under pressure, so a new pod is refused.")
	if picturePath != "" {
		s.photograph("evictd status", picturePath)
	}
	s.run(0, "evictd status")
	s.run(75, "evictd run --name latecomer -- true")

	s.say("The writer is evicted, though web has the lower priority: evicting web would not have helped.")
	s.finish(greedy, 137)
	s.run(0, "evictd explain greedy")

	s.awaitAdmission(true)
	s.say("The node has recovered, and the other pods never noticed.")
	s.run(0, "evictd status")
	s.run(0, "evictd run --name latecomer -- echo admitted")
	if s.err == nil && (!database.Running() || !web.Running()) {
		return errors.New("a bystander died")
	}
	return s.err
}

// show runs commands for an audience. After a failure it does nothing more.
type show struct {
	node *node.Node
	err  error
}

func (s *show) say(text string) {
	if s.err == nil {
		fmt.Printf("\n# %s\n", text)
	}
}

func (s *show) launch(command, suffix string) (process *node.Process) {
	if s.err == nil {
		fmt.Printf("$ %s%s\n", command, suffix)
		process, s.err = s.node.Start(node.Shell("exec " + command))
	}
	return process
}

func (s *show) start(ready, command string) *node.Process {
	process := s.launch(command, " &")
	if s.err == nil {
		s.err = process.WaitOutput(ready)
	}
	return process
}

func (s *show) run(want int, command string) {
	process := s.launch(command, "")
	if s.finish(process, want); s.err == nil {
		fmt.Print(process.Stdout())
	}
}

// photograph runs a command in a terminal, and draws what it printed.
func (s *show) photograph(command, path string) {
	if s.err != nil {
		return
	}
	inTerminal := node.Cmd("script", "-qec", fmt.Sprintf("stty cols %d; %s", columns, command), "/dev/null")
	inTerminal.Env = []string{"LANG=C.UTF-8", "TERM=xterm", "SHELL=/bin/sh"}
	var output string
	if output, s.err = s.node.Run(inTerminal); s.err == nil {
		s.err = os.WriteFile(path, []byte(picture("$ "+command+"\n"+output)), 0o644)
	}
}

func (s *show) finish(process *node.Process, want int) {
	if s.err != nil {
		return
	}
	var status int
	if status, s.err = process.Wait(); s.err != nil {
		return
	}
	if fmt.Print(process.Stderr()); status != 0 {
		fmt.Printf("(exit status %d)\n", status)
	}
	if status != want {
		s.err = fmt.Errorf("%s: exit status %d, not %d", process, status, want)
	}
}

func (s *show) awaitAdmission(open bool) {
	if s.err != nil {
		return
	}
	s.err = node.Eventually(func() error {
		verdict, err := s.node.Run(node.Shell("evictd admit --strict || true"))
		if err == nil && strings.Contains(verdict, "admitted") != open {
			return errors.New(verdict)
		}
		return err
	})
}
