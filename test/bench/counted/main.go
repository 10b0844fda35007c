// Command counted is the agent, with an exact count of its allocations: each SIGUSR1 prints
// how many it has made. The runtime's metric of them can lag by thousands.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/agent"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/sys/logging"
)

func main() {
	flags := config.AddFlags(pflag.CommandLine)
	pflag.Parse()
	settings, err := flags.Load()
	if err != nil {
		log.Fatal(err)
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		var memory runtime.MemStats
		for range asked {
			runtime.ReadMemStats(&memory)
			fmt.Println(memory.Mallocs)
		}
	}()
	log.Fatal(agent.Run(context.Background(), agent.Options{Settings: settings, Log: logging.New(settings.LogFormat)}))
}
