# fleetdiff's own pipeline. To run fleetdiff in yours, see docs/ci.md.
# The tests and the image build make namespaces, so their runner must allow that (docs/install.md).
workflow:
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_TAG || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [lint, test, release]

variables:
  GOTOOLCHAIN: auto

default:
  image: golang:1.26-bookworm
  interruptible: true

lint:
  stage: lint
  image: golangci/golangci-lint:v2.12.2
  script:
    - go mod tidy -diff
    - golangci-lint run ./...

# .ci/run installs OpenTofu and Terraform with micromamba, which the Go image lacks.
micromamba:
  stage: lint
  image: mambaorg/micromamba:debian12-slim
  variables:
    GIT_STRATEGY: none
  script:
    - install -D "$(which micromamba)" dist/micromamba
  artifacts:
    paths: [dist/micromamba]
    expire_in: 1 day

test:
  stage: test
  needs: [micromamba]
  timeout: 1h
  script:
    - install dist/micromamba /usr/local/bin/
    # The corpus tests read ../shared. Without that folder, the other tests run alone.
    - if [ -d ../shared ]; then .ci/run; else FLEETDIFF_TEST_WITHOUT_SHARED=1 .ci/run; fi

image:
  stage: release
  image:
    name: moby/buildkit:rootless
    entrypoint: [""]
  parallel:
    matrix:
      - TARGET: [slim, full]
  variables:
    BUILDKITD_FLAGS: --oci-worker-no-process-sandbox
  script:
    - |
      version=${CI_COMMIT_TAG:-$CI_COMMIT_SHORT_SHA} push=false suffix=
      [ "$TARGET" = full ] || suffix=-$TARGET
      if [ -z "$CI_MERGE_REQUEST_IID" ]; then
        push=true
        mkdir -p ~/.docker
        printf '{"auths": {"%s": {"username": "%s", "password": "%s"}}}' \
          "$CI_REGISTRY" "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" >~/.docker/config.json
      fi
      buildctl-daemonless.sh build --frontend dockerfile.v0 --local context=. --local dockerfile=. \
        --opt "target=$TARGET" --opt "build-arg:VERSION=${version#v}" \
        --output "type=image,name=$CI_REGISTRY_IMAGE:${CI_COMMIT_TAG:-latest}$suffix,push=$push"

packages:
  stage: release
  rules:
    - if: $CI_COMMIT_TAG
  dependencies: []
  script:
    - make dist VERSION="${CI_COMMIT_TAG#v}"
  artifacts:
    paths: [dist/]
    expire_in: never

# A release publishes templates/ as components, if the project is marked as a CI/CD Catalog project.
release:
  stage: release
  image: registry.gitlab.com/gitlab-org/cli:latest
  rules:
    - if: $CI_COMMIT_TAG
  needs: [image, packages]
  script:
    - echo "Releasing $CI_COMMIT_TAG"
  release:
    tag_name: $CI_COMMIT_TAG
    description: CHANGELOG.md says what is new, and how to upgrade.
