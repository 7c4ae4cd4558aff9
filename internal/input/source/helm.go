package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth/berth/internal/input/helm"
	"github.com/berth/berth/internal/input/manifest"
)

// release is one chart with the user's values, and traces what it renders.
type release struct {
	repo *repository
	// base has all but the values.
	base   helm.Release
	layers []*layer
	// namespace is given to the objects that name none.
	namespace string
	// after changes what Helm printed, as a post-renderer does.
	after func(ctx context.Context, text []byte) ([]byte, error)
	// deployer is the Flux or Argo CD object that installs it, if one does.
	deployer *manifest.Object
	// isLocal is true for a chart whose templates the user can open.
	isLocal    bool
	alignments sync.Map // *section to []int
}

// renderChart renders a chart that nothing in the repository installs, with the values of the command line.
func (s *seed) renderChart(ctx context.Context, read *reach) (*part, error) {
	repo, name, limit := s.repo, s.repo.shown(s.path), &tree{root: s.repo.top}
	if s.named {
		limit.root = ""
	}
	chart, err := repo.openChart(ctx, limit, s.path, read)
	if err != nil {
		return nil, err
	}
	if chart.IsLibrary() {
		warning := manifest.Warning{File: name, Message: "passed over: a library chart has no objects"}
		return &part{Set: &manifest.Set{Warnings: []manifest.Warning{warning}}, text: func() []byte { return nil }}, nil
	}
	r := repo.newRelease(chart, repo.Release, repo.Namespace, repo.destination(name))
	r.isLocal = true
	files := slices.Clone(repo.Values)
	// With no other values, the chart's own are the user's.
	if own := filepath.Join(s.path, helm.ValuesFile); isRegular(own) {
		l, err := repo.fileLayer(own, repo.shown(own))
		if err != nil {
			return nil, err
		}
		l.isDefault, r.layers = repo.edited[own] == nil, append(r.layers, l)
		if len(files) > 0 {
			l.file = ""
		}
	}
	for _, file := range files {
		if isRemote(file) && repo.Fetch == FetchAll {
			r.layers = append(r.layers, &layer{flag: "--values=" + file})
			continue
		} else if isRemote(file) {
			return nil, fmt.Errorf("the values at %s need --fetch", withoutPassword(file))
		}
		l, err := repo.givenValues(ctx, file)
		if err != nil {
			return nil, err
		}
		read.read(l.file)
		r.layers = append(r.layers, l)
	}
	for _, set := range repo.Set {
		for _, assignment := range splitAssignments(set) {
			r.layers = append(r.layers, flagLayer("--set", assignment))
		}
	}
	return r.render(ctx, &rendering{name: name, release: Release{Name: name, Tool: manifest.Helm}})
}

func (r *repository) newRelease(chart *helm.Chart, name, namespace string, on Destination) *release {
	base := helm.Release{Chart: chart, Name: name, Namespace: namespace, Minor: on.Minor, APIVersions: on.APIVersions}
	return &release{repo: r, base: base, namespace: namespace}
}

// minorOf reads a version of Kubernetes that a repository may state for a chart.
func minorOf(stated string, otherwise int) int {
	if parsed, err := version.ParseGeneric(stated); err == nil {
		return int(parsed.Minor())
	}
	return otherwise
}

// openChart opens a chart of a tree, and marks it as read.
func (r *repository) openChart(ctx context.Context, t *tree, at string, read *reach) (*helm.Chart, error) {
	if t.layout != nil {
		marker, copied := t.copies[filepath.Join(at, helm.ChartFile)]
		if !copied {
			return nil, errors.New("the artifact has no " + helm.ChartFile + " there")
		}
		at, t = filepath.Dir(marker), r.treeWith("")
	}
	if err := t.within(at); err != nil {
		return nil, err
	}
	read.read(filepath.Join(at, helm.ChartFile))
	chart, err := r.helm.Open(ctx, at, t.within)
	if err != nil {
		return nil, err
	}
	for _, folder := range chart.Folders {
		read.read(filepath.Join(folder, helm.ChartFile))
	}
	return chart, nil
}

// findChart takes a chart that the repository only names.
func (d *deployer) findChart(ctx context.Context, ref helm.Ref) (*helm.Chart, error) {
	chart, err := d.repo.helm.Find(ctx, ref)
	if err != nil {
		return nil, err
	}
	// --chart-dir may be the repository itself.
	d.reach.read(realPath(filepath.Join(chart.Path, helm.ChartFile)))
	if !ref.Accepts(chart) {
		d.warn("spec", ref.Substitute(chart))
	}
	return chart, nil
}

// install renders a release for a deployer.
func (d *deployer) install(ctx context.Context, r *release, of Release) error {
	r.deployer = d.Object
	if open := d.repo.openIn(r.userValues(), false); len(open) > 0 {
		return openVariables(open)
	}
	p, err := r.render(ctx, &rendering{name: d.String(), release: of}, d.withoutOpenVariables)
	if err == nil {
		d.parts = append(d.parts, p)
	}
	return cmp.Or(err, d.err)
}

func (r *release) render(ctx context.Context, into *rendering, filters ...func([]byte) []byte) (*part, error) {
	output, err := r.template(ctx, nil)
	if substitutes := r.base.Chart.Substitutes; err != nil && len(substitutes) > 0 {
		return nil, fmt.Errorf("%w; %s", err, strings.Join(substitutes, "; "))
	} else if err != nil {
		return nil, err
	}
	for _, filter := range filters {
		output.Text = filter(output.Text)
	}
	into.namespace, into.tracer = r.namespace, r
	p, err := r.repo.readRendered(into, output.Text)
	if err != nil {
		return nil, err
	}
	for _, substitute := range r.base.Chart.Substitutes {
		p.Warnings = append(p.Warnings, manifest.Warning{File: into.name, Message: substitute})
	}
	if output.Warning != "" {
		p.Warnings = append(p.Warnings, manifest.Warning{File: into.name, Message: "helm: " + r.repo.shownIn(output.Warning)})
	}
	return p, nil
}

// template runs Helm, with some keys set above all the user's values.
func (r *release) template(ctx context.Context, changes []assignment) (helm.Output, error) {
	request := r.base
	request.Flags = slices.Clone(request.Flags)
	for _, l := range r.layers {
		overridden := slices.ContainsFunc(changes, func(a assignment) bool { return l.has(a.key) })
		switch {
		case l.flag != "" && !overridden:
			request.Flags = append(request.Flags, l.flag)
		case l.flag == "" && !l.isDefault && len(l.values) > 0:
			request.Values = append(request.Values, l.text)
		}
	}
	for _, change := range changes {
		request.Values = append(request.Values, jsonOf(nested(change.key, change.value)))
	}
	output, err := r.repo.helm.Template(ctx, request)
	if err == nil && r.after != nil {
		output.Text, err = r.after(ctx, output.Text)
	}
	return output, err
}

// traceField leads to the object that installs a chart, where the user cannot open its templates.
func (r *release) traceField(_ *section, rendered *manifest.Object, field string) (manifest.Position, bool) {
	if r.isLocal || r.deployer == nil {
		return manifest.Position{}, false
	}
	at, owner := rendered.Locate(field), r.deployer.Locate("metadata.name")
	at.File, at.Line = owner.File, owner.Line
	return at, true
}

// traceLine gives a line that the template does not spell out, such as one of
// toYaml, the line of its nearest parent that it does.
func (r *release) traceLine(s *section, index int) (string, int) {
	if !r.isLocal && r.deployer != nil {
		owner := r.deployer.Locate("metadata.name")
		return owner.File, owner.Line
	}
	_, inChart, _ := strings.Cut(s.origin, "/")
	onDisk := filepath.Join(r.base.Chart.Path, filepath.FromSlash(inChart))
	file := filepath.Join(r.repo.shown(r.base.Chart.Path), filepath.FromSlash(inChart))
	if !isRegular(onDisk) { // it is inside an archive
		return file, 0
	}
	cached, ok := r.alignments.Load(s)
	if !ok {
		cached, _ = r.alignments.LoadOrStore(s, align(s.lines, strings.Split(string(r.base.Chart.Files[inChart]), "\n")))
	}
	lines := cached.([]int)
	for i, depth := index, depthOf(s.lines[index])+1; i >= 0; i-- {
		if own := depthOf(s.lines[i]); own < depth && strings.TrimSpace(s.lines[i]) != "" {
			if depth = own; lines[i] > 0 {
				return file, lines[i]
			}
		}
	}
	return file, 1
}
