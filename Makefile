# The version is the newest tag, as 1.2.0, or 1.2.0+3.gabc1234 for a later commit.
ifndef VERSION
VERSION := $(shell { git describe --tags --match 'v[0-9]*' 2>/dev/null || echo "v0.0.0-$$(git rev-list --count HEAD)-g$$(git rev-parse --short HEAD)"; } \
	| sed -E 's/^v//; s/-([0-9]+)-g([0-9a-f]+)$$/+\1.g\2/')
endif
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
NFPM ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
MAINTAINER ?= fleetdiff maintainers

BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
SHA256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
STAGE = dist/stage

.PHONY: build lint test golden schemas dist clean

build:
	$(BUILD) -o fleetdiff ./cmd/fleetdiff

# Python's types and style, Ruby's syntax, and Go. .ci/tools/ installs the programs.
lint:
	go mod tidy -diff
	golangci-lint run ./...
	for project in $$(git ls-files '*pyproject.toml' | xargs -n1 dirname); do \
		(cd $$project && mypy . && ruff check --no-cache . && ruff format --no-cache --check .) || exit; \
	done
	for file in $$(git ls-files '*.rb'); do \
		verdict=$$(ruby -wc $$file 2>&1); [ "$$verdict" = "Syntax OK" ] || { echo "$$verdict" >&2; exit 1; }; \
	done

test:
	go test ./...

golden:
	FLEETDIFF_TEST_STRICT=1 go test ./reporters -run TestGolden -update

schemas:
	go test ./schemas -run TestSchemasMatchTheCode -update

# The manual comes from git, so that no local file, such as deploy/.env with its tokens, gets into a package.
dist: build
	rm -rf dist
	mkdir -p $(STAGE)/completions $(STAGE)/manual
	git archive HEAD README.md CHANGELOG.md CONTRIBUTING.md $(wildcard LICENSE*) docs deploy examples templates schemas \
		':!deploy/debian' ':!*.go' ':!*.gitignore' | tar -x -C $(STAGE)/manual
	for shell in bash zsh fish; do ./fleetdiff completion $$shell >$(STAGE)/completions/fleetdiff.$$shell || exit; done
	$(MAKE) VERSION='$(VERSION)' $(PLATFORMS:%=archive-%) $(patsubst linux_%,deb-%,$(filter linux_%,$(PLATFORMS)))
	rm -r $(STAGE)
	cd dist && $(SHA256) fleetdiff_* >SHA256SUMS

archive-%:
	cp -R $(STAGE)/manual $(STAGE)/fleetdiff_$(VERSION)_$*
	cp -R $(STAGE)/completions $(STAGE)/fleetdiff_$(VERSION)_$*/
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) $(BUILD) -o $(STAGE)/fleetdiff_$(VERSION)_$*/fleetdiff ./cmd/fleetdiff
	tar -czf dist/fleetdiff_$(VERSION)_$*.tar.gz --owner=0 --group=0 -C $(STAGE) fleetdiff_$(VERSION)_$*

deb-%: archive-linux_%
	ARCH=$* VERSION='$(VERSION)' MAINTAINER='$(MAINTAINER)' $(NFPM) package -f deploy/debian/nfpm.yaml -t dist/fleetdiff_$(VERSION)_$*.deb

clean:
	rm -rf fleetdiff dist
