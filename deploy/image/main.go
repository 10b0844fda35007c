// Command image packs a static evictd as a container image, with no daemon and no base image.
// The archive is an OCI layout. With one binary it is also the output of "docker save", and with
// one for each of several architectures it holds an index of their images.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func main() {
	name := flag.String("name", "localhost/evictd:latest", "`name` and tag of the image")
	version := flag.String("version", "dev", "`version` for the image's label")
	flag.Parse()
	if flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "usage: image [-name NAME] [-version VERSION] BINARY... ARCHIVE")
		os.Exit(2)
	}
	last := flag.NArg() - 1
	if err := run(*name, *version, flag.Args()[:last], flag.Arg(last)); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(name, version string, binaries []string, output string) error {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return fmt.Errorf("-name %q: %w", name, err)
	}
	if _, tagged := named.(reference.NamedTagged); !tagged {
		return fmt.Errorf("-name %q: give a tag, not a digest", name)
	}
	// With the archive forgotten, the last binary would be overwritten.
	if _, err := architectureOf(output); err == nil {
		return fmt.Errorf("%s is a binary: name the archive last", output)
	}
	images := map[string]v1.Image{}
	for _, binary := range binaries {
		architecture, err := architectureOf(binary)
		if err != nil {
			return fmt.Errorf("%s: %w", binary, err)
		}
		if images[architecture] != nil {
			return fmt.Errorf("%s: there is already a binary for %s", binary, architecture)
		}
		if images[architecture], err = imageOf(binary, architecture, version); err != nil {
			return err
		}
	}
	packed, err := archive(named.String(), images)
	if err != nil {
		return err
	}
	return os.WriteFile(output, packed, 0o644)
}
