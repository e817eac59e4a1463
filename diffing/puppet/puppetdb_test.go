package puppet_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/puppet"
	"fleetdiff/internal/config"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/testkit/puppetdbtest"
	"fleetdiff/internal/testkit/testenv"
)

const puppetDBToken = "fake-puppetdb-token"

// guarded puts a proxy before PuppetDB that wants a client certificate or the token,
// which only Puppet Enterprise's takes. It returns a folder with both.
func guarded(t *testing.T, db *puppetdbtest.Server) (address, credentials string) {
	t.Helper()
	behind, err := url.Parse(db.URL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 && r.Header.Get("X-Authentication") != puppetDBToken {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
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

func storeNode(t *testing.T, db *puppetdbtest.Server, number, uptime int) {
	t.Helper()
	db.StoreFacts(t, fmt.Sprintf("node%03d", number), map[string]any{
		"rack": number, "uptime_seconds": uptime,
		"memory":  map[string]any{"system": map[string]any{"used_bytes": uptime}},
		"trusted": map[string]any{"authenticated": "remote", "extensions": map[string]string{"pp_role": "web"}},
	})
}

func TestFactsFromPuppetDB(t *testing.T) {
	db := puppetdbtest.Use(t)
	for number := range 205 { // more than a page
		storeNode(t, db, number, 1)
	}
	url, dir := guarded(t, db)
	s := newSite(t, testenv.Files{"environment.conf": "", "manifests/site.pp": ""})
	s.grants.Puppet.PuppetDB = &config.PuppetDB{URL: url, CA: dir + "/cert", Cert: dir + "/cert", Key: dir + "/key"}
	job := s.change(t, testenv.Files{
		"manifests/site.pp": `$role = $trusted['extensions']['pp_role']
notify { "${trusted['certname']} is ${role} in rack ${facts['rack']}": }`,
		"facts/node204.yaml": "rack: disguised\n",
	})
	job.Only = true
	job.Selectors, _ = selector.Parse([]string{"node204"})
	wantText(t, everything(t, run(t, job, openSteady)), "Notify[node204 is web in rack 204]")

	storeNode(t, db, 204, 2)
	hosts, _ := selected(t, s.change(t, testenv.Files{"README.md": ""}))
	if len(hosts) != 204 || hosts[203] != "node203" {
		t.Errorf("selected %d hosts; the one with a trace should be left out, whatever its uptime", len(hosts))
	}
}

func TestPuppetDBCredentials(t *testing.T) {
	db := puppetdbtest.Use(t)
	storeNode(t, db, 0, 1)
	url, dir := guarded(t, db)
	s := newSite(t, testenv.Files{"environment.conf": ""})
	s.grants.Puppet.PuppetDB = &config.PuppetDB{URL: url, CA: dir + "/cert", TokenFile: dir + "/token"}
	if hosts, _ := selected(t, s.job(t, "main")); len(hosts) != 1 {
		t.Errorf("with a token, selected %v", hosts)
	}
	testenv.Commit(t, s.dir, "Save facts", testenv.Files{"facts/node000.yaml": "{}", "data/node000.yaml": "{}"})
	deleted := testenv.Files{"facts/node000.yaml": testenv.Deleted, "data/node000.yaml": testenv.Deleted}
	_, reasons := selected(t, s.change(t, deleted))
	wantNone(t, reasons, "removes it") // PuppetDB still has it
	s.grants.Puppet.PuppetDB.TokenFile = ""
	report, err := diffing.Run(t.Context(), s.job(t, "main"), puppet.Find)
	if err == nil && (report.Verdict.Pass || !strings.Contains(strings.Join(report.Errors, ""), "403")) ||
		err != nil && !strings.Contains(err.Error(), "403") {
		t.Errorf("without credentials: %+v, %v", report, err)
	}
}
