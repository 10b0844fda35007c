// Package daemons runs the real containerd, Docker, Podman and Kubernetes in a disposable node.
//
// The programs come from test/tools. Test files that use them carry the build tag "daemons",
// and their TestMain calls nodetest.Main.
//
//	n := daemons.NewNode(t, node.Config{})
//	docker := daemons.StartDocker(t, n, daemons.DockerConfig{})
//	id := docker.Run("--restart", "always", daemons.HogImage, "--disk", "20Mi")
//	docker.WaitOutput(id, "holding")
//
// Each runtime listens where it does by default, starts with [HogImage] loaded, and embeds a
// [Daemon] by which to stop, pause or restart it. Other images are described by an [Image], and
// are either loaded or pulled from a [Registry]. Containers have no network of their own.
//
// A [Cluster] takes 5 to 10 s to start, where a runtime takes one.
//
// On an error, methods end the test that started the daemon, not a subtest that shares it. Those
// named Try return the error, for nodetest.Eventually and for what is meant to fail.
package daemons
