// Command image packs a static evictd as a container image, with no daemon and no base image.
// The archive is both an OCI layout and the output of "docker save".
package main

import (
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/distribution/reference"
)

func main() {
	name := flag.String("name", "localhost/evictd:latest", "`name` and tag of the image")
	version := flag.String("version", "dev", "`version` for the image's label")
	flag.Parse()
	if flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: image [-name NAME] [-version VERSION] BINARY ARCHIVE")
		os.Exit(2)
	}
	if err := run(*name, *version, flag.Arg(0), flag.Arg(1)); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(name, version, binary, output string) error {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return fmt.Errorf("-name %q: %w", name, err)
	}
	if _, tagged := named.(reference.NamedTagged); !tagged {
		return fmt.Errorf("-name %q: give a tag, not a digest", name)
	}
	architecture, err := architectureOf(binary)
	if err != nil {
		return fmt.Errorf("%s: %w", binary, err)
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	image, err := archive(named.String(), version, architecture, program)
	if err != nil {
		return err
	}
	return os.WriteFile(output, image, 0o644)
}

// architectureOf refuses a binary that could not run alone in an image.
func architectureOf(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return "", errors.New("build it for Linux with CGO_ENABLED=0")
	}
	return settings["GOARCH"], nil
}
