package puppet_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/puppet"
	"fleetdiff/internal/config"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/testkit/testenv"
)

const puppetDBToken = "fake-puppetdb-token"

// fakePuppetDB serves the inventory endpoint to a client with a certificate
// or the token, and returns a folder with both.
func fakePuppetDB(t *testing.T, nodes int) (url, credentials string) {
	t.Helper()
	var uptime atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 && r.Header.Get("X-Authentication") != puppetDBToken {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		if r.URL.Path != "/pdb/query/v4/inventory" ||
			!strings.Contains(r.FormValue("order_by"), "certname") || limit == 0 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		rows := []any{}
		for i := offset; i < min(offset+limit, nodes); i++ {
			rows = append(rows, map[string]any{
				"certname": fmt.Sprintf("node%03d", i),
				"facts": map[string]any{"rack": i, "uptime_seconds": uptime.Add(1),
					"memory": map[string]any{"system": map[string]any{"used_bytes": uptime.Add(1)}}},
				"trusted": map[string]any{"authenticated": "remote",
					"extensions": map[string]string{"pp_role": "web"}},
			})
		}
		_ = json.MarshalWrite(w, rows)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	credentials = t.TempDir()
	testenv.Write(t, credentials, testenv.Files{
		"cert":  string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key":   string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"token": puppetDBToken + "\n",
	})
	return server.URL, credentials
}

func TestFactsFromPuppetDB(t *testing.T) {
	url, dir := fakePuppetDB(t, 450)
	s := newSite(t, testenv.Files{"environment.conf": "", "manifests/site.pp": ""})
	s.grants.Puppet.PuppetDB = &config.PuppetDB{URL: url, CA: dir + "/cert", Cert: dir + "/cert", Key: dir + "/key"}
	job := s.change(t, testenv.Files{
		"manifests/site.pp": `$role = $trusted['extensions']['pp_role']
notify { "${trusted['certname']} is ${role} in rack ${facts['rack']}": }`,
		"facts/node449.yaml": "rack: disguised\n",
	})
	job.Only = true
	job.Selectors, _ = selector.Parse([]string{"node449"})
	wantText(t, everything(t, run(t, job, openSteady)), "Notify[node449 is web in rack 449]")

	hosts, _ := selected(t, s.change(t, testenv.Files{"README.md": ""}))
	if len(hosts) != 449 || hosts[448] != "node448" {
		t.Errorf("selected %d hosts; the one with a trace should be left out, whatever its uptime", len(hosts))
	}
}

func TestPuppetDBCredentials(t *testing.T) {
	url, dir := fakePuppetDB(t, 1)
	s := newSite(t, testenv.Files{"environment.conf": ""})
	s.grants.Puppet.PuppetDB = &config.PuppetDB{URL: url, CA: dir + "/cert", TokenFile: dir + "/token"}
	if hosts, _ := selected(t, s.job(t, "main")); len(hosts) != 1 {
		t.Errorf("with a token, selected %v", hosts)
	}
	s.grants.Puppet.PuppetDB.TokenFile = ""
	report, err := diffing.Run(t.Context(), s.job(t, "main"), puppet.Find)
	if err == nil && (report.Verdict.Pass || !strings.Contains(strings.Join(report.Errors, ""), "403")) ||
		err != nil && !strings.Contains(err.Error(), "403") {
		t.Errorf("without credentials: %+v, %v", report, err)
	}
}
