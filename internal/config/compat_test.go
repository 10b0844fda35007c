package config

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/test/compat"
)

// innerFields uses each field that lies within another, which no table lists.
const innerFields = `
apiVersion: evictd/v1
kind: EvictdConfiguration
evictionHard:
  {memory.available: 1%, allocatableMemory.available: 1%, memory.stall: 1%, pid.available: 1%,
   nodefs.available: 1%, imagefs.available: 1%, containerfs.available: 1%, data.available: 1%,
   nodefs.inodesFree: 1%, imagefs.inodesFree: 1%, containerfs.inodesFree: 1%, data.inodesFree: 1%}
filesystems: {data: /srv}
systemdPods:
  - {unit: a.service, priority: 1, requests: &amounts {memory: 1Gi, ephemeral-storage: 1Gi}, gracePeriod: 1s, charge: [/srv/a]}
  - cgroup: /batch.slice/*
containerRules:
  - {name: "db*", label: tier=data, priority: 1, requests: *amounts, protected: false, disposable: false, pausable: true, restart: true}
limitRanges:
  - {namespace: ci, min: *amounts, max: *amounts, defaultRequest: *amounts, defaultLimit: *amounts, allowedHostPorts: [80]}
  - {user: 1000, max: *amounts}
quotas:
  - {namespace: ci, pods: 1, memory: 1Gi, ephemeral-storage: 1Gi, hostPorts: 1}
  - {user: 1000, pods: 1}
hooks:
  - {name: tell, when: [eviction], url: "http://127.0.0.1/", timeout: 1s}
  - {name: prune, reclaims: [nodefs.available], command: [/bin/true]}
`

func fieldsWithin(path string, n *document.Node) (lines []string) {
	for _, child := range n.Children {
		if n.Kind == document.List {
			lines = append(lines, fieldsWithin(path+"[]", child)...)
		} else {
			lines = append(append(lines, path+"."+child.Key), fieldsWithin(path+"."+child.Key, child)...)
		}
	}
	return lines
}

func TestFieldsAreStillOffered(t *testing.T) {
	load(t, inFile(innerFields))
	root, err := document.Read("config.yaml", strings.NewReader(innerFields))
	must(t, err)
	lines := fieldsWithin(ownKind+" ", root)
	for _, f := range newLoader(0).fields {
		lines = append(lines, ownKind+" ."+f.name)
		if f.kubelet {
			lines = append(lines, kubeletKind+" ."+f.name)
		}
	}
	compat.Offers(t, "fields", lines)
}
