// Manifests writes the files that are derived from others: the chart's schema and its copies of the
// alerts and the dashboard, and then the kustomization from the chart. Run it from the module's root.
package main

import (
	"flag"
	"fmt"
	"os"
)

const (
	chartDir         = "deploy/helm/evictd"
	kustomizationDir = "deploy/kubernetes"
)

// files holds contents by their paths from the module's root.
type files map[string][]byte

func main() {
	helm := flag.String("helm", "helm", "the Helm `program`")
	flag.Parse()
	// The chart comes first, as Helm reads its schema.
	for _, derive := range []func() (files, error){chartFiles, func() (files, error) { return kustomizationFiles(*helm) }} {
		if err := write(derive); err != nil {
			fmt.Fprintln(os.Stderr, "manifests:", err)
			os.Exit(1)
		}
	}
}

func write(derive func() (files, error)) error {
	derived, err := derive()
	if err != nil {
		return err
	}
	for path, content := range derived {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
