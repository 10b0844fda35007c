package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
)

var (
	sourceComment = regexp.MustCompile(`(?m)^# Source: .*\n`)
	settingsBlock = regexp.MustCompile(`(?m)^settings:\n((?:  .*\n|\n)+)`)
	indentation   = regexp.MustCompile(`(?m)^  `)
)

// kustomizationFiles renders the chart with its defaults, except that the kustomization enforces.
func kustomizationFiles(helm string) (files, error) {
	derived := files{}
	for _, name := range []string{"daemonset.yaml", "policy.yaml", "rbac.yaml"} {
		var complaints bytes.Buffer
		render := exec.Command(helm, "template", "evictd", chartDir, "--namespace=evictd", "--kube-version=1.32.0",
			"--set=kustomization=true,dryRun=false", "--show-only=templates/"+name)
		render.Stderr = &complaints
		rendered, err := render.Output()
		if err != nil {
			return nil, fmt.Errorf("render %s: %w\n%s", name, err, &complaints)
		}
		rendered = bytes.TrimPrefix(sourceComment.ReplaceAll(rendered, nil), []byte("---\n"))
		derived[kustomizationDir+"/"+name] = madeFrom("templates/"+name, bytes.ReplaceAll(rendered, []byte("\n\n---\n"), []byte("\n---\n")))
	}

	// Cut from the text, since people copy this file and its comments would not survive Helm.
	values, err := os.ReadFile(chartDir + "/values.yaml")
	if err != nil {
		return nil, err
	}
	block := settingsBlock.FindSubmatch(values)
	if block == nil {
		return nil, errors.New(`values.yaml has no block "settings"`)
	}
	settings := append([]byte("apiVersion: evictd/v1\nkind: EvictdConfiguration\n\n"), indentation.ReplaceAll(block[1], nil)...)
	derived[kustomizationDir+"/config.yaml"] = madeFrom("values.yaml", settings)
	return derived, nil
}

func madeFrom(source string, content []byte) []byte {
	return fmt.Appendf(nil, "# Made from %s/%s by \"make manifests\".\n%s\n", chartDir, source, bytes.TrimSpace(content))
}
