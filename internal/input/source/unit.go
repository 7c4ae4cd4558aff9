package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth/berth/internal/input/manifest"
)

// unit is a seed with all that it deploys.
type unit struct {
	*seed
	// origin is the seed before the files that others reach were taken from it.
	origin *seed
	// members are applied with the seed.
	members []*seed
	// name is the path of its entry point.
	name string
	// isEntry is true where Flux or Argo CD deploys folders from it.
	isEntry bool

	parts      []*part
	failures   []failure
	passedOver []manifest.Warning
	absences   []absence
	reach      reach

	known    knowledge
	supplied *knowledge
}

// part is the objects of one file, one build or one release.
type part struct {
	*manifest.Set
	name string
	// file is set for a plain file.
	file string
	text func() []byte
	// cluster names the one that it is deployed to, where that is not the entry point's own.
	cluster string
}

// failure is something of a unit that could not be rendered.
type failure struct {
	file     string
	deployer *deployer
	err      error
	// inputs are the files and folders that it would be made of.
	inputs []string
}

// reach is the files that were read, and the folders that are spoken for though they could not be.
type reach struct {
	files   map[string]bool
	folders []string
}

func (r *reach) read(files ...string) {
	if r.files == nil {
		r.files = map[string]bool{}
	}
	for _, file := range files {
		r.files[file] = true
	}
}

func (r *reach) add(other *reach) {
	r.read(slices.Collect(maps.Keys(other.files))...)
	r.folders = append(r.folders, other.folders...)
}

func (r *reach) covers(file string) bool {
	return r.files[file] || slices.ContainsFunc(r.folders, func(folder string) bool {
		return file == folder || strings.HasPrefix(file, folder+string(filepath.Separator))
	})
}

func (r *reach) paths() []string { return append(slices.Sorted(maps.Keys(r.files)), r.folders...) }

func (u *unit) render(ctx context.Context) {
	u.name = u.repo.shown(u.path)
	if !u.isNamedFile() {
		u.renderSeed(ctx, u.seed)
	}
	for _, member := range u.members {
		u.renderSeed(ctx, member)
		u.reach.read(member.files...)
	}
	u.follow(ctx)
}

func (u *unit) renderSeed(ctx context.Context, s *seed) {
	var p *part
	var err error
	var read reach
	switch s.kind {
	case plainSeed:
		u.renderPlain(ctx, s)
		return
	case kustomizeSeed:
		p, err = s.renderKustomize(ctx, &read)
	case chartSeed:
		p, err = s.renderChart(ctx, &read)
		if file := kustomizationIn(filesys.MakeFsOnDisk(), s.path); file != "" {
			const message = "passed over: the folder is a chart too; name this file as a PATH to have it built"
			u.passedOver = append(u.passedOver, manifest.Warning{File: s.repo.shown(file), Message: message})
		}
	case foreignSeed:
		cause := "berth does not run " + s.tool +
			"; pipe its output to `berth check -`, or skip it under units in .berth.yaml"
		u.failures = append(u.failures, failure{
			file: s.repo.shown(s.files[0]), inputs: []string{s.path},
			err: &manifest.Error{File: s.repo.shown(s.files[0]), Cause: cause},
		})
		return
	}
	u.reach.add(&read)
	if name := s.repo.shown(s.path); err == nil {
		u.parts = append(u.parts, p)
	} else {
		if len(manifest.Errors(err)) == 0 && ctx.Err() == nil {
			err = &manifest.Error{File: name, Cause: s.repo.shownIn(err.Error())}
		}
		u.failures = append(u.failures, failure{file: name, err: withVariableHint(err), inputs: append(read.paths(), s.path)})
	}
}

// These bound a repository whose objects make ever more of their kind.
const (
	maxDeployerDepth = 20
	maxDeployers     = 10_000
	maxPasses        = 5
)

// follow renders the Flux and Argo CD objects of the unit, and theirs in turn. One that goes without
// what is only deployed later would be retried by its tool, so all is then rendered again.
func (u *unit) follow(ctx context.Context) {
	var late knowledge
	for start, passes := *u, 1; ; *u, passes = start, passes+1 {
		u.parts, u.failures, u.reach = slices.Clone(start.parts), slices.Clone(start.failures), reach{}
		u.reach.add(&start.reach)
		u.known = late.clone()
		lacked := u.followInWaves(ctx)
		learned := false
		for key, known := range u.known.objects {
			if lacked(key) && late.objects[key] == nil {
				late.put(key, known)
				learned = true
			}
		}
		if !learned || passes == maxPasses || ctx.Err() != nil {
			u.warnOfAbsences()
			u.joinDestinations()
			return
		}
	}
}

// followInWaves runs on all cores those that have all they refer to. It tells what some had to go without.
func (u *unit) followInWaves(ctx context.Context) (lacked func(deployerKey) bool) {
	u.known.add("", u.parts...)
	waiting := u.deployersIn(u.parts, nil)
	first := map[deployerKey]*deployer{}
	missed := map[deployerKey]bool{}
	var clustersAsked map[deployerKey]*knownObject
	note := func(d *deployer) {
		for _, key := range d.missed() {
			missed[key] = true
		}
		if d.asksForClusters && clustersAsked == nil {
			clustersAsked = u.known.clone().clusters
		}
	}
	if self := slices.IndexFunc(waiting, u.deploysItself); self >= 0 {
		d := waiting[self]
		first[d.key()] = d
		d.run(ctx)
		note(d)
		u.yieldTo(d)
		waiting = append(u.deployersIn(u.parts, nil), u.take(d)...)
	}
	for ctx.Err() == nil {
		waiting = slices.DeleteFunc(waiting, func(d *deployer) bool {
			again := d.seen
			if d.seen = true; again {
				return false
			}
			earlier := first[d.key()]
			first[d.key()] = cmp.Or(earlier, d)
			return !u.admits(d, earlier, len(first))
		})
		if len(waiting) == 0 {
			break
		}
		var wave []*deployer
		wave, waiting = nextWave(waiting)
		u.repo.started.Add(int64(len(wave)))
		inParallel(wave, func(d *deployer) {
			if d.run(ctx); u.repo.Progress != nil {
				u.repo.Progress(int(u.repo.finished.Add(1)), int(u.repo.started.Load()))
			}
		})
		for _, d := range wave {
			note(d)
		}
		for _, d := range wave {
			waiting = append(waiting, u.take(d)...)
		}
	}
	return func(key deployerKey) bool {
		return missed[key] || clustersAsked != nil && clustersAsked[key] == nil && u.known.clusters[key] != nil
	}
}

// admits refuses a deployer that was met before. One that deploys itself, as an entry point does, is no mistake.
func (u *unit) admits(d, earlier *deployer, count int) bool {
	var chain []string
	isOwnAncestor := false
	for above := d.parent; above != nil; above = above.parent {
		chain, isOwnAncestor = append(chain, above.title()), isOwnAncestor || above.key() == d.key()
		if above.key() == d.key() && above != d.parent && d.parent.Kind != "ApplicationSet" {
			slices.Reverse(chain)
			u.fail(d, errors.New("it deploys itself, in a cycle: "+strings.Join(append(chain, d.title()), " -> ")))
			return false
		}
	}
	switch {
	case earlier != nil:
		if !isOwnAncestor && d.rivals(earlier) {
			at := earlier.Locate("metadata.name")
			u.fail(d, fmt.Errorf("another with this name and a different spec is at %s:%d; "+
				"if they are for different clusters, check each as a PATH of its own", at.File, at.Line))
		}
	case len(chain) > maxDeployerDepth:
		u.fail(
			d,
			fmt.Errorf("it is deployed through more than %d others, which is the limit; is there a cycle?", maxDeployerDepth),
		)
	case count == maxDeployers+1:
		u.fail(d, fmt.Errorf("it and the rest are past the limit of %d for one entry point", maxDeployers))
	default:
		return count <= maxDeployers
	}
	return false
}

// nextWave takes the deployers that are ready. If none is, what they lack is not
// in the repository; then those go first that may yet deploy what the others need.
func nextWave(waiting []*deployer) (wave, rest []*deployer) {
	isWaiting := map[deployerKey]bool{}
	for _, d := range waiting {
		isWaiting[d.key()] = true
	}
	unblocked := func(d *deployer) bool {
		return d.Kind != "HelmRelease" &&
			!slices.ContainsFunc(d.dependencies(), func(k deployerKey) bool { return isWaiting[k] })
	}
	for _, goes := range []func(*deployer) bool{(*deployer).isReady, unblocked} {
		for _, d := range waiting {
			if goes(d) {
				wave = append(wave, d)
			} else {
				rest = append(rest, d)
			}
		}
		if len(wave) > 0 {
			return wave, rest
		}
		rest = nil
	}
	return waiting, nil
}

// deploysItself reports whether a deployer's folder holds the seed, as that of `flux bootstrap` does.
func (u *unit) deploysItself(d *deployer) bool {
	for _, p := range u.repo.pathsOf(d.unstructured()) {
		isOwn := p.address == "" || u.repo.isOwn(p.address, p.path)
		if at, err := u.repo.treeWith(p.path).find(p.path); err == nil && isOwn && isUnder(u.path, at) {
			d.home = at
			return true
		}
	}
	return false
}

// yieldTo drops what a deployer has rendered again, with its own patches and variables.
func (u *unit) yieldTo(d *deployer) {
	if d.err != nil || !slices.ContainsFunc(u.files, func(file string) bool { return d.reach.files[file] }) {
		return
	}
	u.name = u.repo.shown(d.home)
	d.parent = nil
	u.parts = slices.DeleteFunc(u.parts, func(p *part) bool { return p.file == "" || d.reach.files[p.file] })
	u.failures = slices.DeleteFunc(u.failures, func(f failure) bool { return d.reach.files[f.inputs[0]] })
}

// take adds what a deployer has rendered, and returns the deployers in it.
func (u *unit) take(d *deployer) []*deployer {
	u.reach.add(&d.reach)
	u.isEntry = u.isEntry || d.tool.isEntry
	if d.err != nil {
		u.fail(d, d.err)
	}
	for _, p := range d.parts {
		p.cluster = d.cluster
	}
	u.parts, u.absences = append(u.parts, d.parts...), append(u.absences, d.absences...)
	u.known.add(d.cluster, d.parts...)
	return u.deployersIn(d.parts, d)
}

func (u *unit) fail(d *deployer, err error) {
	u.failures = append(
		u.failures,
		failure{file: d.Locate("metadata.name").File, deployer: d, err: err, inputs: d.reach.paths()},
	)
}

// LeftOut is something that may make pods, and could not be rendered.
type LeftOut struct {
	// Name is that of its file, or of its Flux or Argo CD object.
	Name string
	// Message names it, the reason, and what to pass.
	Message string

	repo *repository
	// subject and inputs are what it would be made of.
	subject string
	inputs  []string
}

func (u *unit) leftOut(f failure) LeftOut {
	cause := strings.Join(strings.Fields(u.repo.withVariableNames(u.repo.shownIn(f.err.Error()))), " ")
	left := LeftOut{Name: f.file, Message: cause, repo: u.repo, subject: u.name + cause, inputs: f.inputs}
	if d := f.deployer; d != nil {
		at := d.Locate("metadata.name")
		left.Name = d.title()
		left.Message = fmt.Sprintf("%s (%s:%d): %s", d.title(), cmp.Or(at.File, u.name), at.Line, cause)
		if u.isEntry && !isUnder(at.File, u.name) {
			left.Message = "in " + u.name + ", " + left.Message
		}
		left.subject += string(jsonOf(d.unstructured().Object)) + d.inputs
	}
	return left
}
