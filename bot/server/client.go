package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"fleetdiff/internal/input"
)

// HTTPClient returns a client for the forges, which trusts the private CA too.
func (s *Settings) HTTPClient() (*http.Client, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16,
		IdleConnTimeout: 2 * s.ForgeTimeout,
		HTTP2:           &http.HTTP2Config{SendPingTimeout: s.ForgeTimeout},
	}
	if s.CAFile != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		certificates, err := input.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("FLEETDIFF_CA_FILE: %w", err)
		}
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("FLEETDIFF_CA_FILE: %s holds no certificate in PEM form", s.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, Timeout: s.ForgeTimeout, CheckRedirect: stayOnServer}, nil
}

// stayOnServer keeps a redirect from carrying the token elsewhere, or from turning a write into a read that succeeds.
func stayOnServer(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method {
		return fmt.Errorf("the server redirects to %s://%s; name it by the address that it answers at", next.URL.Scheme,
			next.URL.Host)
	}
	if len(earlier) >= 5 {
		return errors.New("the server redirects too often")
	}
	return nil
}

// gitCAFile returns the CA file in the form that git reads, or "" if there is none.
func (s *Settings) gitCAFile(scratch string) (string, error) {
	if s.CAFile == "" {
		return "", nil
	}
	certificates, err := input.ReadFile(s.CAFile)
	if err != nil {
		return "", err
	}
	// Git trusts this file in place of the system's, which a second forge may need.
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/cert.pem"} {
		if system, err := os.ReadFile(path); err == nil {
			certificates = append(append(certificates, '\n'), system...)
			break
		}
	}
	path := filepath.Join(scratch, "ca.pem")
	return path, os.WriteFile(path, certificates, 0o600)
}

// counted returns copies of a client that count a forge's calls and errors.
func counted(client *http.Client, registry prometheus.Registerer) func(forge string) *http.Client {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"forge"})
	}
	calls := counter("fleetdiff_forge_requests_total", "Calls to a forge's API.")
	failures := counter("fleetdiff_forge_errors_total",
		"Calls to a forge's API that got no answer, or 401, 429 or 5xx.")
	return func(forge string) *http.Client {
		own, called, failed := *client, calls.WithLabelValues(forge), failures.WithLabelValues(forge)
		own.Transport = promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			called.Inc()
			response, err := client.Transport.RoundTrip(request)
			if isFailure(response, err) {
				failed.Inc()
			}
			return response, err
		})
		return &own
	}
}

func isFailure(response *http.Response, err error) bool {
	switch {
	case err != nil:
		return !errors.Is(err, context.Canceled)
	case response.StatusCode == http.StatusUnauthorized:
		// That is also GitLab's answer where the licence has no status checks.
		return !strings.HasSuffix(response.Request.URL.Path, "/status_checks")
	}
	return response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests
}
