// Package manual checks README.md and the pages under docs.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	// GitHub drops these characters from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkResolves(t *testing.T) {
	repository := os.DirFS("../..")
	pages := []string{"README.md"}
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		for _, target := range brokenLinks(t, repository, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("## What `freed` says\n## Limits\n## Limits\n```sh\n# comment\n```\n")},
		"docs/page.md": {Data: []byte(
			"# Top\n[a](#top) [b](../README.md#what-freed-says) [c](../README.md#limits-1) [d](https://example.com)\n" +
				"`[e](code.md)` [f](gone.md) [g](#gone) [h](../README.md#comment) ![i](gone.svg)\n")},
	}
	want := []string{"gone.md", "#gone", "../README.md#comment", "gone.svg"}
	if got := brokenLinks(t, files, "docs/page.md"); !slices.Equal(got, want) {
		t.Errorf("broken links are %q, want %q", got, want)
	}
}

// brokenLinks returns the relative links of a page whose file or heading is missing.
func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	t.Helper()
	text := inlineCode.ReplaceAllString(prose(t, files, page), "")
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		target := match[1]
		if strings.Contains(target, "://") {
			continue
		}
		relative, anchor, _ := strings.Cut(target, "#")
		file := page
		if relative != "" {
			file = path.Join(path.Dir(page), relative)
		}
		if _, err := fs.Stat(files, file); err != nil || anchor != "" && !anchors(prose(t, files, file))[anchor] {
			broken = append(broken, target)
		}
	}
	return broken
}

// prose returns a page without its code blocks, in which a comment would look like a heading.
func prose(t *testing.T, files fs.FS, page string) string {
	t.Helper()
	data, err := fs.ReadFile(files, page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(data), "")
}

// anchors returns those that GitHub gives to the headings. It numbers a heading that is repeated.
func anchors(text string) map[string]bool {
	found := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := base
		for n := 1; found[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		found[anchor] = true
	}
	return found
}
