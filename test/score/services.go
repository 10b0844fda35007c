package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node"
)

// service is a workload that answers requests.
type service struct {
	workload
	// prepare comes before its start, and may be nil.
	prepare func(*trial)
	// warmUp is tried until the service has started and has its data.
	warmUp func(*trial) error
	// ask makes batch requests, and returns how many finished in time.
	ask   func(t *trial, serial int) int
	batch int
	// witness holds a session that ends if the service is killed, stopped or has to recover from a crash.
	witness []string
}

// smallRequest is the same for both small databases, and so is their oom_score_adj. The scores that earlyoom
// reads weigh a process against the machine and not the node, so any difference there would decide alone.
const smallRequest = "128Mi"

// PostgreSQL refuses root, and a user who has no name.
const nobody = 65534

func client(args ...string) node.Command {
	return node.Command{Args: args, Env: []string{"PGHOST=127.0.0.1", "PGUSER=nobody", "PGDATABASE=postgres"}, Uncharged: true}
}

func psql(query string) []string {
	return []string{node.ToolsDir + "/postgres/bin/psql", "--command", query}
}

var transactions = regexp.MustCompile(`actually processed: (\d+)`)

// orders does not wait for its disk, which the nodes of a heat share.
func orders() service {
	const data = "/var/lib/orders"
	return service{
		workload: workload{
			name: "orders", args: []string{"postgres", "-D", data, "-h", "127.0.0.1", "-k", "", "-c", "fsync=off"},
			uid: nobody, directory: data, request: smallRequest,
		},
		prepare: func(t *trial) {
			t.node.Run(node.Cmd("initdb", "--no-sync", "--auth=trust", "--wal-segsize=1", data).As(nobody))
		},
		warmUp: func(t *trial) error {
			_, err := t.node.Node.Run(client("pgbench", "--initialize"))
			return err
		},
		batch: requestsPerSecond,
		ask: func(t *trial, _ int) (finished int) {
			// A run that is cut short still says how far it came.
			output, _ := t.node.Node.Run(client("timeout", fmt.Sprint(requestTimeout.Seconds()), "pgbench", "--no-vacuum", fmt.Sprint("--transactions=", requestsPerSecond)))
			if match := transactions.FindStringSubmatch(output); match != nil {
				finished, _ = strconv.Atoi(match[1])
			}
			return finished
		},
		witness: psql("SELECT pg_sleep(3600)"),
	}
}

// redis holds so many bytes from the start, and each request adds a value of the given size. It has no maxmemory, as by default.
func redis(name string, port int, held int64, valueSize int) service {
	const heldValue = 64*node.KiB - 64
	value := strings.Repeat("v", valueSize)
	return service{
		workload: workload{name: name, args: []string{"redis-server", "--port", fmt.Sprint(port), "--save", "", "--dir", "/tmp", "--enable-debug-command", "local"}},
		warmUp: func(t *trial) error {
			return t.tellRedis(port, "DEBUG", "POPULATE", fmt.Sprint(held/heldValue), "key", fmt.Sprint(heldValue))
		},
		batch:   1,
		ask:     func(t *trial, serial int) int { return succeeded(t.tellRedis(port, "SET", fmt.Sprint(serial), value)) },
		witness: []string{"redis-cli", "-p", fmt.Sprint(port), "BLPOP", "nothing", "0"},
	}
}

func cache() service {
	s := redis("cache", 6379, 32*node.MiB, 100)
	s.request = smallRequest
	return s
}

const storePort = 6380

// store is the largest thing on its node, and stays as it is.
func store() service {
	s := redis("store", storePort, 600*node.MiB, 100)
	s.request = "700Mi"
	return s
}

func (t *trial) tellRedis(port int, words ...string) error {
	conn, err := t.node.Dial(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return err
	}
	// The writer's first error sticks.
	message := bufio.NewWriterSize(conn, 64*node.KiB)
	fmt.Fprintf(message, "*%d\r\n", len(words))
	for _, word := range words {
		fmt.Fprintf(message, "$%d\r\n", len(word))
		_, _ = message.WriteString(word)
		_, _ = message.WriteString("\r\n")
	}
	if err := message.Flush(); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && !strings.HasPrefix(reply, "+") {
		return errors.New(reply)
	}
	return err
}

//go:embed Shop.java
var shopSource string

// shop has one of the bugs of Shop.java. Its heap may outgrow the node.
func shop(bug string, perRequest int) service {
	get := func(t *trial, path string) error {
		client := t.node.HTTPClient("tcp", "127.0.0.1:8080")
		client.Timeout = requestTimeout
		return statusOf(client.Get("http://shop" + path))
	}
	return service{
		workload: workload{name: "shop", args: []string{"java", "-Xmx2g", "-cp", workDir, "Shop", bug, fmt.Sprint(perRequest)}},
		prepare: func(t *trial) {
			t.node.WriteFile(workDir+"/Shop.java", shopSource)
			t.node.Run(client("javac", "-J-XX:TieredStopAtLevel=1", workDir+"/Shop.java"))
		},
		warmUp: func(t *trial) error { return get(t, "/ready") },
		batch:  1,
		ask:    func(t *trial, _ int) int { return succeeded(get(t, "/")) },
	}
}

func statusOf(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	return errors.New(response.Status)
}

func succeeded(err error) int {
	if err != nil {
		return 0
	}
	return 1
}
