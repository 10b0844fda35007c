package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/agent"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/internal/runtime/registry"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/internal/sys/resident"
)

func newAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "evictd",
		Short: "Keep a Linux node alive when its workloads eat its memory, disk, inodes or PIDs",
		Long: `With no subcommand, evictd is the agent. It watches memory, disk, inodes and PIDs
against thresholds, reports pressure, refuses new pods, and evicts the greediest
of those that were handed to it. SIGHUP reloads the settings; SIGTERM stops it and
leaves the pods running.`,
		Example: `  evictd --eviction-hard 'memory.available<500Mi,nodefs.available<10%:20Gi'
  evictd run --name build -- make`,
		Args: noArguments,
	}
	flags := config.AddFlags(cmd.Flags())
	cmd.RunE = func(*cobra.Command, []string) error { return runAgent(flags) }
	return cmd
}

func runAgent(flags *config.Flags) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	// A log reader that has gone must not take the agent with it.
	signal.Ignore(syscall.SIGPIPE)
	settings, err := flags.Load()
	if err != nil {
		return usageError{err}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()

	log := logging.New(settings.LogFormat)
	defer log.Close()
	_ = log.SetLevel(settings.LogLevel) // The settings hold no bad level.
	var clients []string
	for _, descriptor := range registry.Named(settings.Runtimes...) {
		clients = append(clients, descriptor.Clients...)
	}
	resident.Harden(log.Logger, clients)
	go resident.TrimWhenCalm(ctx)
	kills, err := oom.Follow()
	if err != nil {
		log.Info("OOM kills will be counted but not named", "error", err)
	}

	err = agent.Run(ctx, agent.Options{Settings: settings, Reloads: reloads, Load: flags.Load, OOMKills: kills, Version: buildVersion(), Log: log})
	if errors.Is(err, agent.ErrSettings) {
		return usageError{err}
	}
	if err == nil {
		untaintIfUninstalled(settings, log.Logger)
	}
	return err
}
