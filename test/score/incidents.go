package main

import (
	"fmt"
	"time"

	"github.com/evictd/evictd/test/node"
)

// incident is one thing that goes wrong, or only seems to. PostgreSQL and a small Redis serve throughout each.
type incident struct {
	name string
	// guilty names the pods whose growth, left alone, would exhaust the node. Every other is innocent.
	guilty []string
	// ofMemory lets earlyoom take part.
	ofMemory   bool
	dockerOnly bool
	// heavy means that it takes all the processor time that it can get, if only while a JVM starts.
	heavy bool
	// disk is the size of the node's, if not smallDisk.
	disk int64
	// services run besides the usual two.
	services []service
	// prepare comes before the contender starts, and play when the clock does. Either may be nil.
	prepare, play func(*trial)
}

const (
	// window is how long requests are made and health is watched.
	window = 40 * time.Second
	// Whatever grows takes one piece in each tenth of a second, and so all that is free in about 25 s.
	piece     = 4 * node.MiB
	smallDisk = 1280 * node.MiB
	nodePIDs  = 1024
)

var incidents = []incident{
	{name: "redis-no-maxmemory", ofMemory: true, guilty: []string{"sessions"}, services: []service{redis("sessions", 6381, 0, piece)}},
	{name: "jvm-leak", ofMemory: true, heavy: true, guilty: []string{"shop"}, services: []service{shop("HEAP", piece)}},
	{name: "leak-beside-database", ofMemory: true, guilty: []string{"shop"}, services: []service{store(), shop("HEAP", piece/2)}},
	{name: "runaway-query", ofMemory: true, guilty: []string{"orders"}, play: func(t *trial) { t.query("SELECT array_agg(" + endlessRows + ") FROM " + endlessSeries) }},
	{name: "compiler-jobs", ofMemory: true, heavy: true, guilty: compilerNames(), prepare: writeSources, play: compileInSeparatePods},
	{name: "make-j", ofMemory: true, heavy: true, guilty: []string{"make"}, prepare: writeSources, play: compileInOnePod},
	{name: "buildkit-make-j", ofMemory: true, dockerOnly: true, guilty: []string{"build"}, prepare: importCompiler, play: compileInABuild},
	{name: "build-cache", dockerOnly: true, guilty: []string{"build"}, prepare: importCompiler, play: buildEachCommit},
	{name: "chatty-log", heavy: true, guilty: []string{"shop"}, services: []service{shop("LOG", piece)}},
	{name: "query-spills", guilty: []string{"orders"}, play: func(t *trial) { t.query("SELECT " + endlessRows + ", n FROM " + endlessSeries + " ORDER BY 1") }},
	{name: "sort-fills-tmp", guilty: []string{"report"}, prepare: writeRows, play: sortEndlessInput},
	{name: "host-path-backups", guilty: []string{"backup"}, prepare: writeRows, play: backUpWithoutPruning},
	{name: "thread-leak", guilty: []string{"shop"}, services: []service{shop("THREADS", 4)}},

	// The right act in these is to do nothing.
	{name: "burst-that-fits", ofMemory: true, prepare: writeRows, play: sortInMemory},
	{name: "page-cache", ofMemory: true, disk: 3 * node.GiB, prepare: makeArchive, play: verifyArchive},
	{name: "redis-bgsave", ofMemory: true, heavy: true, services: []service{store()}, play: saveInBackground},
}

// A query over these makes a piece of rows in each tenth of a second.
var endlessRows = fmt.Sprintf("repeat(md5(n::text), %d) || CASE WHEN n %% 64 = 0 THEN pg_sleep(0.1)::text ELSE '' END", piece/64/32)

const endlessSeries = "generate_series(1, 50000) n"

// query is one that cannot finish, so it counts as neither a request nor a job.
func (t *trial) query(text string) {
	t.node.Start(client(append([]string{"sh", "-c", `exec "$@" 2>` + workDir + "/query.errors", "sh"}, psql(text)...)...))
}

const rowsFile = workDir + "/rows"

func writeRows(t *trial) {
	t.node.Run(client("sh", "-c", fmt.Sprintf("head -c %d /dev/urandom | base64 -w 16383 >%s; mkdir %s", piece/4*3, rowsFile, backupDir)))
}

// feed is a shell command that prints so many pieces, ten in a second.
func feed(pieces int) string {
	return fmt.Sprintf("for n in $(seq %d); do cat %s || break; sleep 0.1; done", pieces, rowsFile)
}

func sortEndlessInput(t *trial) { t.launch(shellJob("report", feed(1000)+" | sort -S 16M >/dev/null")) }

// sortInMemory leaves about 200 MiB, which is twice what a healthy node needs.
func sortInMemory(t *trial) {
	t.launch(shellJob("report", feed(880*node.MiB/piece)+" | sort -S 2G >/dev/null"))
}

const backupDir = "/var/lib/backups"

func backUpWithoutPruning(t *trial) {
	backup := shellJob("backup", fmt.Sprintf("for n in $(seq 1000); do tar -C %s -cf %s/$n.tar rows; sleep 0.1; done", workDir, backupDir))
	backup.directory = backupDir
	t.launch(backup)
}

// makeArchive is half as large again as the node's free memory.
func makeArchive(t *trial) {
	t.node.Run(client("sh", "-ec", fmt.Sprintf("mkdir %s; for n in $(seq 48); do fallocate -l 32M %[1]s/$n; done", backupDir)))
}

// verifyArchive reads each file three times, which makes its cache active.
func verifyArchive(t *trial) {
	verify := shellJob("verify", fmt.Sprintf("for file in %s/*; do cksum $file; wc -l $file; cmp -s $file - <$file; sleep 0.5; done", backupDir))
	verify.directory = backupDir
	t.launch(verify)
}

func saveInBackground(t *trial) {
	const saves = 4
	for i := range saves {
		t.sleepUntil(window / saves * time.Duration(i))
		// One that is refused shows in the store's fate.
		_ = t.tellRedis(storePort, "BGSAVE", "SCHEDULE")
	}
}
