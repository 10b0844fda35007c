package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
)

func billOf(info *debug.BuildInfo, sum [sha256.Size]byte, version string, date time.Time) *cdx.BOM {
	var settings []cdx.Property
	for _, setting := range info.Settings {
		settings = append(settings, cdx.Property{Name: "evictd:build:" + setting.Key, Value: setting.Value})
	}
	program := component(info.Main.Path, version)
	program.Type = cdx.ComponentTypeApplication
	program.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: hex.EncodeToString(sum[:])}}
	program.Licenses = &cdx.Licenses{{License: &cdx.License{ID: "Apache-2.0"}}}
	program.Properties = &settings

	// Go's vulnerability database knows the standard library by this name.
	linked := []cdx.Component{component("stdlib", "v"+strings.TrimPrefix(info.GoVersion, "go"))}
	for _, required := range info.Deps {
		module := cmp.Or(required.Replace, required)
		library := component(module.Path, module.Version)
		// Not among the hashes, since it is the hash of no file.
		library.Properties = &[]cdx.Property{{Name: "evictd:go.sum", Value: module.Sum}}
		linked = append(linked, library)
	}
	var references []string
	for _, library := range linked {
		references = append(references, library.BOMRef)
	}

	bill := cdx.NewBOM()
	// A random one would make two builds differ.
	bill.SerialNumber = uuid.NewSHA1(uuid.Nil, sum[:]).URN()
	bill.Metadata = &cdx.Metadata{Timestamp: date.UTC().Format(time.RFC3339), Component: &program}
	bill.Components = &linked
	// A binary does not record which module needs which.
	bill.Dependencies = &[]cdx.Dependency{{Ref: program.BOMRef, Dependencies: &references}}
	return bill
}

func component(path, version string) cdx.Component {
	purl := "pkg:golang/" + path + "@" + url.QueryEscape(version)
	return cdx.Component{Type: cdx.ComponentTypeLibrary, BOMRef: purl, Name: path, Version: version, PackageURL: purl}
}
