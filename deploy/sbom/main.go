// Command sbom prints the bill of materials of an evictd binary, in CycloneDX's JSON. It lists
// what the linker recorded in the binary, so the modules of tests and tools are not in it.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"os"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

func main() {
	version := flag.String("version", "dev", "`version` of the binary")
	date := flag.Int64("date", time.Now().Unix(), "the document's date, in `seconds` since 1970")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: sbom [-version VERSION] [-date SECONDS] BINARY")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *version, time.Unix(*date, 0)); err != nil {
		fmt.Fprintln(os.Stderr, "sbom:", err)
		os.Exit(1)
	}
}

func run(binary, version string, date time.Time) error {
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return fmt.Errorf("%s: %w", binary, err)
	}
	bill := billOf(info, sha256.Sum256(program), version, date)
	// Scanners refuse a version of the format that is newer than they are.
	return cdx.NewBOMEncoder(os.Stdout, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bill, cdx.SpecVersion1_6)
}
