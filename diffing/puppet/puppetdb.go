package puppet

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

const (
	pageSize = 200
	maxHosts = 200_000
)

type puppetDB struct {
	settings *config.PuppetDB
	client   *http.Client
	token    string
}

func dialPuppetDB(settings *config.PuppetDB) (*puppetDB, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.CA != "" {
		pem, err := os.ReadFile(settings.CA)
		if err != nil {
			return nil, err
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", settings.CA)
		}
	}
	if settings.Cert != "" {
		pair, err := tls.LoadX509KeyPair(settings.Cert, settings.Key)
		if err != nil {
			return nil, fmt.Errorf("loading the client certificate %s: %w", settings.Cert, err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	db := &puppetDB{settings: settings, client: &http.Client{
		Transport: &http.Transport{TLSClientConfig: secure, Proxy: http.ProxyFromEnvironment},
		Timeout:   5 * time.Minute,
		// A redirect would take the token along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if settings.TokenFile != "" {
		token, err := input.ReadFile(settings.TokenFile)
		if err != nil {
			return nil, err
		}
		db.token = string(bytes.TrimSpace(token))
	}
	return db, nil
}

// page returns rows of the inventory, which holds the active nodes with their facts.
func (db *puppetDB) page(ctx context.Context, offset, limit int) ([]*value.Value, error) {
	query := url.Values{"order_by": {`[{"field":"certname"}]`}, "limit": {strconv.Itoa(limit)}, "offset": {strconv.Itoa(offset)}}
	if db.settings.Query != "" {
		query.Set("query", db.settings.Query)
	}
	address := strings.TrimSuffix(db.settings.URL, "/") + "/pdb/query/v4/inventory?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	if db.token != "" {
		request.Header.Set("X-Authentication", db.token)
	}
	response, err := db.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the long address
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, input.MaxSize))
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return nil, fmt.Errorf("it answered %s; check the token, or add the certificate's name to its allow-list", response.Status)
	case response.StatusCode == http.StatusBadRequest:
		return nil, fmt.Errorf("it answered %s; check `puppet.puppetdb.query`", response.Status)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	rows, err := value.FromJSON(body)
	if err != nil || !rows.Is(value.List) {
		return nil, errors.New("its answer is not a JSON list; check `puppet.puppetdb.url`")
	}
	return rows.Items, nil
}

// fetchHosts keeps the facts on disk, where no sandbox shows them, so that memory does not grow with the fleet.
func fetchHosts(ctx context.Context, settings *config.PuppetDB, w *workspace) (map[string]*host, error) {
	db, err := dialPuppetDB(settings)
	if err != nil {
		return nil, err
	}
	defer db.client.CloseIdleConnections()
	dir, err := w.folder()
	if err != nil {
		return nil, err
	}
	hosts := map[string]*host{}
	// Pages overlap, so that a node that leaves meanwhile does not make the next one slip through.
	for offset := 0; offset < maxHosts; offset += pageSize - pageSize/20 {
		rows, err := db.page(ctx, offset, pageSize)
		if err != nil {
			return nil, err
		}
		known := len(hosts)
		for _, row := range rows {
			h, err := spool(row, dir)
			if err != nil {
				return nil, err
			}
			hosts[h.name] = h
		}
		if len(rows) < pageSize || len(hosts) == known {
			return hosts, nil
		}
	}
	return nil, fmt.Errorf("it has more than the limit of %d nodes; narrow them with `puppet.puppetdb.query`", maxHosts)
}

func spool(row *value.Value, dir string) (*host, error) {
	name := row.Get("certname").Str()
	if name == "" || !row.Get("facts").Is(value.Map) {
		return nil, errors.New("a node in its answer lacks a certname or facts")
	}
	facts := maps.Collect(row.Get("facts").Entries())
	if trusted := row.Get("trusted"); trusted.Is(value.Map) {
		facts["trusted"] = trusted
	}
	all := value.NewMap(facts)
	text, _ := json.Marshal(map[string]any{"name": name, "values": json.RawMessage(all.AppendJSON(nil))})
	file := filepath.Join(dir, "facts-"+digest.Of(name))
	h := &host{name: name, digest: digest.Of(string(steady(all, "").AppendJSON(nil))), facts: func() ([]byte, error) { return os.ReadFile(file) }}
	return h, os.WriteFile(file, text, 0o600)
}

// gauges are the core facts that differ in every report, and would leave no trace valid for long.
var gauges = regexp.MustCompile(`^\.(uptime\w*|system_uptime|load_averages|(memory|swap)free(_mb)?|processors\.speed|` +
	`(memory|mountpoints)\..+\.((available|used)(_bytes)?|capacity))$`)

func steady(facts *value.Value, path string) *value.Value {
	if !facts.Is(value.Map) {
		return facts
	}
	kept := map[string]*value.Value{}
	for name, fact := range facts.Entries() {
		if !gauges.MatchString(path + "." + name) {
			kept[name] = steady(fact, path+"."+name)
		}
	}
	return value.NewMap(kept)
}
