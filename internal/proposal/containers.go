package proposal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/quantity"
)

const (
	// swarmService stays the same when Swarm replaces a container, which its name does not.
	swarmService = "com.docker.swarm.service.name"
	// longestPattern is in characters, and so within what a rule takes even if each is four bytes.
	longestPattern = 200
	// namesShown keeps a comment short.
	namesShown = 3
)

// unitMayWrite has the data roots that the sandbox of the packaged unit leaves writable.
var unitMayWrite = []string{"/var/lib/containers", "/var/lib/docker"}

func (p *proposer) proposeRuntimes() {
	runtimes := p.set("runtime", listOf(p.runtimes(p.Given)...), `Whose pods may be evicted. "local" pods are those that "evictd run" starts.`)
	var sockets []string
	for _, d := range p.handedOver(p.Given) {
		sockets = append(sockets, d.Socket)
	}
	for _, d := range p.Daemons {
		switch {
		case d.Err == nil:
			runtimes.explain("Found %s at %s, with %s.", d.Namespace, d.Socket, counted(len(d.Containers), "container"))
		case slices.Contains(sockets, d.Socket):
			p.warn(runtimes, "No database at %s is protected, as it could not be asked: %v", d.Socket, d.Err)
		default:
			p.warn(runtimes, "The containers at %s are left out. Run init as root while the daemon runs. It could not be asked: %v", d.Socket, d.Err)
		}
	}
	if sockets != nil && !slices.Equal(sockets, p.DockerSockets) {
		p.set("dockerEndpoints", listOf(sockets...))
	}
	if p.Uses("cri", "runc") {
		p.warn(runtimes, "Init does not look for databases under cri or runc. Protect them in containerRules.")
	}
}

func (p *proposer) containers() (all []docker.ContainerFacts) {
	for _, d := range p.handedOver(p.Given) {
		all = append(all, d.Containers...)
	}
	return all
}

func (p *proposer) proposeTrimming() {
	if len(p.handedOver(p.Given)) == 0 {
		return
	}
	trimming := p.set("trimContainerLogs", textOf("10Mi"), "Under disk pressure, cut containers' logs to this before evicting anything. Older lines are lost.")
	unrotated := slices.DeleteFunc(p.containers(), func(c docker.ContainerFacts) bool { return !c.UnrotatedLog })
	slices.SortStableFunc(unrotated, func(a, b docker.ContainerFacts) int { return cmp.Compare(b.LogBytes, a.LogBytes) })
	var names []string
	for _, c := range unrotated {
		if c.LogBytes > 0 {
			c.Name += " (" + quantity.Rounded(c.LogBytes) + ")"
		}
		names = append(names, c.Name)
	}
	if names != nil {
		trimming.explain("Logs that are never rotated: %s. The log option max-size bounds one.", draw.Abridged(names, namesShown))
	}
	for _, d := range p.handedOver(p.Given) {
		writable := slices.ContainsFunc(unitMayWrite, func(path string) bool { return strings.HasPrefix(d.Layout.Root+"/", path+"/") })
		if d.Err == nil && !writable && (p.TrimLogsTo > 0 || !p.Chooses("trimContainerLogs")) {
			// Without the dash, the agent would not start once a user has deleted their store.
			p.warn(trimming, `The packaged unit cannot trim logs until "systemctl edit evictd" gives it ReadWritePaths=-%s`, d.Layout.Root)
		}
	}
}

// proposeProcessKill keeps the agent from costing a container more than the kernel's OOM killer would.
func (p *proposer) proposeProcessKill() {
	if len(p.handedOver(p.Given)) > 0 {
		p.set("singleProcessKill", textOf(eviction.OfAllPods),
			"When a container runs out of memory or fills a volume, kill only the process that grows. For memory, a protected one loses it too, just before the kernel would take it.")
	}
}

func (p *proposer) proposeBuildCache() {
	if slices.ContainsFunc(p.handedOver(p.Given), func(d Daemon) bool { return d.Err == nil && d.Namespace == docker.Name }) {
		p.set("collectBuildCache", textOf("true"), "When the disk is nearly full, delete BuildKit's unused cache. The next build is slower.")
	}
}

func (p *proposer) proposeProtection() {
	if len(p.handedOver(p.Given)) == 0 {
		return
	}
	var selectors []string
	for _, c := range p.containers() {
		key, pattern := "name", literalPattern(c.Name)
		if service := c.Labels[swarmService]; service != "" {
			key, pattern = "label", swarmService+"="+literalPattern(service)
		}
		if why := whyDatabase(c); why != "" && !p.decided(c) && !slices.Contains(selectors, pattern) {
			selectors = append(selectors, pattern)
			p.section("containerRules").addRecord(why, key, pattern, "protected", "true")
		}
	}
	if rules := p.section("containerRules"); selectors != nil {
		rules.explain("A protected container is never evicted. Those with a remark look like databases: check them.")
	} else if rules.value == nil {
		rules.explain("Init found no database to protect. A container is never evicted with:")
		rules.explain("containerRules: [{name: NAME, protected: true}]")
	}
}

// decided reports whether the operator has already said how much a container matters.
func (p *proposer) decided(c docker.ContainerFacts) bool {
	found := container.Found{Name: c.Name, Labels: c.Labels}
	treatment, _ := container.TreatmentOf(&p.Settings.Settings, found) // A label that cannot be read protects.
	_, labelled := c.Labels[container.LabelPrefix+"protected"]
	return labelled || treatment.Disposable || !treatment.Pod.Evictable() || p.RuleFor(c.Name, c.Labels).Protected != nil
}

// literalPattern matches the text. What a rule cannot spell becomes a wildcard.
func literalPattern(text string) string {
	var pattern strings.Builder
	for i, r := range []rune(text) {
		switch {
		case i == longestPattern:
			return pattern.String() + "*"
		case !unicode.IsGraphic(r), unicode.IsSpace(r), r == unicode.ReplacementChar, strings.ContainsRune("/=,|$^", r):
			r = '?'
		case strings.ContainsRune(`*?[\`, r):
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(r)
	}
	return pattern.String()
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
