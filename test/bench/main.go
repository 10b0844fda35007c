// Command bench races the agent against hogs on disposable nodes, and prints how it
// did. It exits 1 if a race was lost or a bystander died.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node"
)

func main() {
	trials := flag.Int("trials", 20, "races for each hog")
	rate := flag.String("rate", "1Gi", "what the hog asks for each second")
	flag.Parse()
	if err := run(*trials, *rate); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(trials int, rate string) (err error) {
	if trials < 1 {
		return errors.New("-trials must be 1 or more")
	}
	binaries, err := node.Build(node.Agent)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binaries.Close()) }()

	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	fmt.Printf("Threshold 500Mi, %s/s asked, %d bystanders, %d processors, Linux %s\n\n", rate, bystanders, runtime.NumCPU(), strings.TrimSpace(string(kernel)))
	fmt.Println("| Hog | Rate reached, median | Crossing to death, median | Slowest | Least left | Lost | Bystanders killed |")
	fmt.Println("|---|---|---|---|---|---|---|")
	var failures int
	for _, c := range contests {
		results, err := c.hold(binaries, trials, rate)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		failures += report(c.name, results)
	}
	if failures > 0 {
		return fmt.Errorf("%d races lost or bystanders killed", failures)
	}
	return nil
}

func report(name string, results []result) (failures int) {
	var reactions []time.Duration
	var rates, left []int64
	var lost, killed int
	for _, r := range results {
		reactions, rates, left = append(reactions, r.reaction), append(rates, r.rate), append(left, r.leastLeft)
		killed += r.bystandersKilled
		if r.lost {
			lost++
		}
	}
	slices.Sort(reactions)
	slices.Sort(rates)
	middle := len(results) / 2
	fmt.Printf("| %s | %d MiB/s | %d ms | %d ms | %d MiB | %d of %d | %d |\n", name, rates[middle]/node.MiB,
		reactions[middle].Milliseconds(), slices.Max(reactions).Milliseconds(), slices.Min(left)/node.MiB, lost, len(results), killed)
	return lost + killed
}
