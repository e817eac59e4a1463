# A GitLab CI job that runs fleetdiff on every merge request. See docs/ci.md.
spec:
  inputs:
    image:
      description: An image built from fleetdiff's Dockerfile. Shell runners ignore it.
    stage:
      default: test
    arguments:
      description: More flags for `fleetdiff ci`, such as --no-sandbox.
      default: ""
---
fleetdiff:
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: []
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  inherit:
    default: [tags]
  script:
    # The runner's clone belongs to root, and the image's user is not root.
    - export GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'safe.directory=$PWD'"
    # Evaluations hold secrets, and any merge request can write to a runner's cache. So none outlives the job.
    - |
      (
        evaluations=$(mktemp -d)
        trap 'rm -rf "$evaluations"' EXIT
        fleetdiff ci --out fleetdiff-report --cache-dir "$evaluations" $[[ inputs.arguments ]]
      )
  artifacts:
    when: always
    expire_in: 30 days
    expose_as: fleetdiff report
    paths: [fleetdiff-report/]
    reports:
      codequality: fleetdiff-report/gitlab-code-quality.json
      terraform: fleetdiff-report/gitlab-terraform.json

# The Code Quality widget compares with a pipeline of the target branch, and shows nothing without one.
fleetdiff-baseline:
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: []
  interruptible: true
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"
  inherit:
    default: [tags]
  variables:
    GIT_STRATEGY: none
  script:
    - mkdir -p fleetdiff-report
    - echo '[]' >fleetdiff-report/gitlab-code-quality.json
  artifacts:
    paths: [fleetdiff-report/gitlab-code-quality.json]
    reports:
      codequality: fleetdiff-report/gitlab-code-quality.json
