package terraform_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

// A registry serves the real random provider on loopback.
type registry struct {
	*httptest.Server
	checksum  string
	downloads atomic.Int32
}

func startRegistry(t *testing.T) *registry {
	t.Helper()
	binaries, _ := filepath.Glob(filepath.Join(randomProvider(t), "*", "*", "terraform-provider-*"))
	binary, err := os.ReadFile(binaries[0])
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	header := &zip.FileHeader{Name: "terraform-provider-random_v1.0.0"}
	header.SetMode(0o755)
	file, _ := writer.CreateHeader(header)
	if _, err := file.Write(binary); err != nil || writer.Close() != nil {
		t.Fatal("packing the provider failed")
	}
	r := &registry{checksum: fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))}
	platform := fmt.Sprintf(`"os": %q, "arch": %q`, runtime.GOOS, runtime.GOARCH)
	sums := r.checksum + "  p.zip\n"
	key, signature := sign(t, sums)
	pages := map[string]string{
		"/.well-known/terraform.json": `{"providers.v1": "/v1/"}`,
		"/v1/test/random/versions": `{"versions": [{"version": "1.0.0", "protocols": ["5.0"], "platforms": [{` +
			platform + `}]}]}`,
		"/v1/test/random/1.0.0/download/" + runtime.GOOS + "/" + runtime.GOARCH: `{"protocols": ["5.0"], ` + platform +
			`, "filename": "p.zip", "download_url": "/p.zip",
			"shasums_url": "/sums", "shasums_signature_url": "/sums.sig", "shasum": "` + r.checksum +
			`", "signing_keys": {"gpg_public_keys": [{"ascii_armor": ` + strconv.Quote(key) + `}]}}`,
		"/sums":     sums,
		"/sums.sig": signature,
	}
	r.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if request.URL.Path == "/p.zip" && request.Method == http.MethodGet {
			r.downloads.Add(1)
			_, _ = w.Write(archive.Bytes())
		}
		_, _ = io.WriteString(w, pages[request.URL.Path])
	}))
	t.Cleanup(r.Close)
	return r
}

func sign(t *testing.T, text string) (publicKey, signature string) {
	t.Helper()
	signer, err := openpgp.NewEntity("Test", "", "test@example.invalid", nil)
	if err != nil {
		t.Fatal(err)
	}
	var key, signed strings.Builder
	armoured, _ := armor.Encode(&key, openpgp.PublicKeyType, nil)
	if err := errors.Join(signer.Serialize(armoured), armoured.Close(),
		openpgp.DetachSign(&signed, signer, strings.NewReader(text), nil)); err != nil {
		t.Fatal(err)
	}
	return key.String(), signed.String()
}

func TestAProviderIsDownloadedOnceForARun(t *testing.T) {
	r, trust := startRegistry(t), t.TempDir()
	testenv.Write(t, trust, testenv.Files{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}))})
	t.Setenv("SSL_CERT_FILE", filepath.Join(trust, "ca.pem"))
	source := strings.TrimPrefix(r.URL, "https://") + "/test/random"
	code := "terraform {\n  required_providers {\n    random = { source = \"" + source + "\" }\n  }\n}\n"
	repo := testenv.NewRepo(t, testenv.Files{"main.tf": code})
	added := testenv.Files{"pet.tf": `resource "random_pet" "name" {}`}
	testenv.Branch(t, repo, "add", added)
	added[".terraform.lock.hcl"] = fmt.Sprintf(
		"provider %q {\n  version = \"1.0.0\"\n  hashes = [\"h1:%s=\", \"zh:%s\"]\n}\n",
		source, strings.Repeat("A", 43), r.checksum)
	testenv.Branch(t, repo, "locked-elsewhere", added)

	for _, program := range programs {
		job := using(t, program)
		job.Jobs, job.Grants.Network, job.Grants.Env, job.Grants.Paths = 1, true, []string{"SSL_CERT_FILE"},
			[]string{trust}
		for branch, downloads := range map[string]int32{"add": 1, "locked-elsewhere": 2} {
			result := diff(t, repo, branch, job)
			same(t, "failures", result.Failures, []report.Failure{})
			same(t, "edits", outline(result), []string{"caused create random_pet.name"})
			same(t, program+" "+branch+" downloads", r.downloads.Swap(0), downloads)
		}
	}
}
