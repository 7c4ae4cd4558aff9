package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	// greetingTimeout bounds the first request, which any working server answers at once.
	greetingTimeout = 5 * time.Second
	// requestTimeout is a little over the minute after which the server itself gives up.
	requestTimeout = 70 * time.Second
)

// server only ever sends GET.
type server struct {
	client   *rest.RESTClient
	host     string
	greeting time.Duration
}

func connect(config *rest.Config) (*server, error) {
	s := &server{host: config.Host, greeting: cmp.Or(config.Timeout, greetingTimeout)}
	if config.ExecProvider != nil && config.Timeout == 0 {
		// The first request waits for the credential plugin too.
		s.greeting = 3 * greetingTimeout
	}
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.QPS = -1 // the number of readers is the limit
	config.UserAgent = cmp.Or(config.UserAgent, "berth")
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.WarningHandler = rest.NoWarnings{}
	var err error
	if s.client, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return s, nil
}

func (s *server) getJSON(ctx context.Context, path string, into any) error {
	body, err := s.client.Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Raw()
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into) != nil {
		return fmt.Errorf("its answer to %s is not that of a Kubernetes API server", path)
	}
	return nil
}

// minor asks for the server's version, and so finds out early whether it can be read at all.
func (s *server) minor(ctx context.Context) (int, error) {
	greeting, cancel := context.WithTimeout(ctx, s.greeting)
	defer cancel()
	var info version.Info
	if err := s.getJSON(greeting, "/version", &info); err != nil {
		timeout := net.Error(nil)
		if ctx.Err() == nil && (greeting.Err() != nil || errors.As(err, &timeout) && timeout.Timeout()) {
			return 0, fmt.Errorf(
				"cannot reach the cluster at %s: no answer in %s; --request-timeout waits longer",
				s.host,
				s.greeting,
			)
		}
		return 0, s.explain("its version", err)
	}
	parsed, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return 0, fmt.Errorf("%s is not a Kubernetes API server: it tells no version", s.host)
	}
	return int(parsed.Minor()), nil
}

func (s *server) explain(what string, err error) error {
	var transport *url.Error
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf(
			"the cluster at %s refuses the credentials (401 Unauthorized); log in again, or check the kubeconfig",
			s.host,
		)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the cluster at %s refuses to tell %s (403 Forbidden): %w", s.host, what, err)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach the cluster at %s: %w", s.host, transport.Err)
	}
	return fmt.Errorf("the cluster at %s did not tell %s: %w", s.host, what, err)
}
