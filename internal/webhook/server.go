// Package webhook is berth's admission server. /mutate-pod keeps pods with
// their data, and /validate runs the engine on what is being applied.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/check/ignore"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/cluster/mirror"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds/profile"
	"github.com/berth/berth/locality"
)

// Hook is a route that takes an AdmissionReview, without its slash.
type Hook string

// The hooks.
const (
	MutatePod Hook = "mutate-pod"
	Validate  Hook = "validate"
)

// ParseHooks reads the values of --hooks.
func ParseHooks(names []string) ([]Hook, error) {
	var hooks []Hook
	for _, name := range names {
		if Hook(name) != MutatePod && Hook(name) != Validate {
			return nil, fmt.Errorf("unknown hook %q; the hooks are %s and %s", name, MutatePod, Validate)
		}
		hooks = append(hooks, Hook(name))
	}
	if len(hooks) == 0 {
		return nil, fmt.Errorf("no hook to serve; the hooks are %s and %s", MutatePod, Validate)
	}
	return hooks, nil
}

// Options describes a server.
type Options struct {
	// Listener takes the hooks' TLS connections. CertDir holds tls.crt and tls.key.
	Listener net.Listener
	CertDir  string
	// Probes, if set, takes plain HTTP for the probes and metrics.
	Probes net.Listener

	// Live is the cluster to watch. Where it is nil, answers come from Cluster;
	// otherwise only its Name, Minor and Scheduler count.
	Live    *rest.Config
	Cluster inventory.Cluster
	// Shape is set where Cluster is a shape, which is made anew to suit each
	// object, as in berth check.
	Shape func(manifests []*manifest.Object) inventory.Cluster
	// Lease, if set, names the Lease in which the replicas record the first pod of each new claim.
	Lease types.NamespacedName

	Hooks   []Hook
	Mode    Mode
	Drivers locality.Drivers
	// Profiles describes operators beside the built-in ones.
	Profiles profile.Set
	Ignore   []ignore.Rule
	// Check holds the scenarios, zone label and most states of each /validate.
	Check engine.Request
	// CheckTimeout is how long /validate may take before it admits.
	CheckTimeout time.Duration
	// ShutdownDelay is how long to go on serving while unready, so that the
	// API server stops sending requests before the port closes.
	ShutdownDelay time.Duration
	Log           *slog.Logger
}

// requestTimeout is the longest that an API server waits for any webhook.
const requestTimeout = 30 * time.Second

type server struct {
	Options
	metrics *metrics
	store   *mirror.Store
	// nodesComplete is set once a node that is not in the store does not exist.
	nodesComplete atomic.Bool
	model         *model
	// api is nil without a live cluster.
	api *apiReader
	// lease takes the place of firstPods, where there is one.
	lease     *sharedLease
	firstPods firstPods
	// cacheIsCurrent is false while the store may have missed a change.
	cacheIsCurrent func() bool
	// checks has a slot for each check that may run at once.
	checks chan struct{}

	volumesSynced atomic.Bool
	stopping      atomic.Bool
}

// Run serves until ctx ends and the requests under way are answered, or until
// it fails. The caller closes the listeners.
func Run(ctx context.Context, options Options) error {
	s := newServer(options)
	return s.run(ctx, s.hooks())
}

func newServer(options Options) *server {
	s := &server{Options: options, metrics: newMetrics(options.Mode), store: mirror.NewStore()}
	s.model = &model{store: s.store, drivers: s.Drivers, metrics: s.metrics}
	s.cacheIsCurrent = func() bool { return true }
	s.metrics.watchCache(func() bool { return s.cacheIsCurrent() })
	// One processor is left to /mutate-pod, which must not queue behind searches.
	s.checks = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1))
	return s
}

func (s *server) serves(hook Hook) bool { return slices.Contains(s.Hooks, hook) }

// fill takes a cluster that never changes.
func (s *server) fill() {
	for _, o := range s.Cluster.Objects {
		s.store.Set(o.Ref, o)
	}
	s.nodesComplete.Store(s.store.Has(nodeKind))
	s.volumesSynced.Store(true)
	if s.serves(Validate) {
		s.model.load(s.Cluster)
	}
}

func (s *server) hooks() *http.ServeMux {
	mux := http.NewServeMux()
	for hook, judge := range map[Hook]judge{MutatePod: s.mutatePod, Validate: s.validate} {
		if s.serves(hook) {
			mux.Handle("POST /"+string(hook), s.handler(hook, judge))
		}
	}
	return mux
}

func (s *server) run(stop context.Context, hooks http.Handler) error {
	certificates, err := certwatcher.New(filepath.Join(s.CertDir, "tls.crt"), filepath.Join(s.CertDir, "tls.key"))
	if err != nil {
		return fmt.Errorf("the serving certificate in %s: %w", s.CertDir, err)
	}
	certificates.RegisterCallback(func(c tls.Certificate) {
		if c.Leaf != nil {
			s.metrics.certificate.Set(float64(c.Leaf.NotAfter.Unix()))
		}
	})
	follow := s.model.follow
	if s.Live == nil {
		s.fill()
	} else if follow, err = s.connect(stop); err != nil {
		return err
	}

	// The caches outlive stop: the last requests need them.
	ctx, finish := context.WithCancel(context.WithoutCancel(stop))
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	background := func(work func(context.Context) error) {
		group.Go(func() error {
			if err := work(ctx); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	background(certificates.Start)
	background(follow)

	hookServer, probeServer := s.httpServer(s.closingWhenStopping(hooks)), s.httpServer(s.probes())
	hookServer.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificates.GetCertificate}
	group.Go(func() error { return unlessClosed(hookServer.ServeTLS(s.Listener, "", "")) })
	s.Log.Info("serving", "address", s.Listener.Addr().String(), "hooks", s.Hooks, "mode", s.Mode)
	if s.Probes != nil {
		group.Go(func() error { return unlessClosed(probeServer.Serve(s.Probes)) })
		s.Log.Info("serving probes and metrics", "address", s.Probes.Addr().String())
	}

	select {
	case <-ctx.Done():
	case <-stop.Done():
		s.stopping.Store(true)
		s.Log.Info("stopping", "delay", s.ShutdownDelay.String())
		time.Sleep(s.ShutdownDelay)
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(stop), requestTimeout)
	defer cancel()
	err = errors.Join(hookServer.Shutdown(grace), probeServer.Close())
	finish()
	return errors.Join(group.Wait(), err)
}

// closingWhenStopping has the API server give up its connections during the shutdown delay. It would
// otherwise keep them to the end, and a request that is sent as one is closed fails with no second try.
func (s *server) closingWhenStopping(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:     handler,
		ReadTimeout: requestTimeout,
		// Longer than the API server's 90 s, so that it is the one to close.
		IdleTimeout: 2 * time.Minute,
		ErrorLog:    slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
}

func unlessClosed(err error) error {
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
