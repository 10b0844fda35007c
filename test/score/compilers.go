package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node"
)

// Each compiler takes about 300 MiB, so the node holds three.
const compilers = 6

const sourceDir = workDir + "/src"

// makeAll goes on after a failure, so that the next run has less to do.
var makeAll = fmt.Sprintf("make --keep-going --jobs=%d -f %s/Makefile", compilers, sourceDir)

func compilerNames() (names []string) {
	for i := range compilers {
		names = append(names, fmt.Sprint("cc-", i))
	}
	return names
}

func writeSources(t *trial) {
	t.node.WriteFile(sourceDir+"/Makefile", fmt.Sprintf("all: %s\ncc-%%:\n\tgcc -c %s/table.c -o /tmp/$@.o\n\techo $@ finished\n",
		strings.Join(compilerNames(), " "), sourceDir))
	t.node.Run(client("sh", "-ec", "{ echo 'const int table[] = {'; seq -s, 1000 1500000; echo '};'; } >"+sourceDir+"/table.c"))
}

func compileInSeparatePods(t *trial) {
	var jobs []workload
	for _, name := range compilerNames() {
		jobs = append(jobs, shellJob(name, "gcc -c "+sourceDir+"/table.c -o /tmp/table.o"))
	}
	t.launch(jobs...)
}

// compileInOnePod counts each object as a job, as they would outlast the pod in a workspace.
func compileInOnePod(t *trial) {
	const output = workDir + "/make.output"
	t.jobs = append(t.jobs, job{
		name: "make", offered: compilers, ended: t.platform.launch(shellJob("make", makeAll+" --silent >"+output))[0],
		finished: func() int {
			text, _ := t.node.Node.ReadFile(output) // It is missing if the pod never ran.
			return strings.Count(text, "finished")
		},
	})
}

const compilerImage = "localhost/gcc:1"

// importCompiler makes an image of the node's own compiler, since a step of a build can mount nothing of the node.
func importCompiler(t *trial) {
	writeSources(t)
	t.node.Run(client("sh", "-ec", fmt.Sprintf(`programs="/bin/sh $(which make gcc as) $(gcc -print-prog-name=cc1)"
libraries=$(ldd $programs | grep -o '/[^ ]* (' | tr -d '(' | sort -u)
tar --create --dereference --hard-dereference --no-recursion /tmp /usr/include/stdc-predef.h $programs $libraries %s/* | docker import - %s`, sourceDir, compilerImage)))
}

// build starts BuildKit on a Dockerfile. It is one job, which finishes if it gives an image.
func (t *trial) build(tag, dockerfile string) {
	command := client("sh", "-c", fmt.Sprintf("exec docker build --network=none --progress=plain --tag=%s - 2>%s/%[1]s.errors", tag, workDir))
	command.Env, command.Stdin = []string{"DOCKER_BUILDKIT=1"}, strings.NewReader(dockerfile)
	process := t.node.Start(command)
	t.jobs = append(t.jobs, job{
		name: "build", offered: 1, ended: func() bool { return !process.Running() },
		finished: func() int {
			if process.Running() || process.Wait() != 0 {
				return 0
			}
			return 1
		},
	})
}

func compileInABuild(t *trial) { t.build("shop", "FROM "+compilerImage+"\nRUN "+makeAll+"\n") }

// buildEachCommit leaves a first stage of 100 MiB in the cache each time, and a tiny image.
func buildEachCommit(t *trial) {
	const builds, size = 14, 100 * node.MiB
	for commit := range builds {
		t.sleepUntil(time.Duration(commit) * size / piece * time.Second / requestsPerSecond)
		t.build(fmt.Sprint("shop-", commit), fmt.Sprintf(`FROM %s AS compile
RUN echo 'asm(".data; .fill %d, 8, %d");' >/assets.c && gcc -c /assets.c -o /assets.o
FROM scratch
COPY --from=compile /assets.c /
`, compilerImage, size/8, commit+1))
	}
}
