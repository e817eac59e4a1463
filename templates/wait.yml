# A GitLab CI job that waits for the bot's verdict, so that nothing merges while the bot is down. See docs/gitlab.md.
spec:
  inputs:
    image:
      description: An image built from fleetdiff's Dockerfile; the slim one will do. Shell runners ignore it.
    bot:
      description: The address at which runners reach the bot, such as https://fleetdiff.example.com.
    pipelines:
      description: The kind of pipeline in which the project's other jobs test a merge request.
      options: [merge_request, branch]
      default: merge_request
    promote_from:
      description: Protected branches that merge requests come from, as a regular expression like staging|release/.*
      default: ""
    stage:
      default: test
    timeout:
      description: How long to wait for a verdict. If a pass comes later, the bot retries the job.
      default: 30m
---
# The bot and `fleetdiff check` know the jobs by their names.
fleetdiff-wait:
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: []
  interruptible: true
  allow_failure: false
  inherit:
    default: [tags]
  variables:
    GIT_STRATEGY: none
    FLEETDIFF_PIPELINES: $[[ inputs.pipelines ]]
  rules:
    - if: $FLEETDIFF_PIPELINES == "merge_request" && $CI_MERGE_REQUEST_IID
    # A protected branch's pipeline deploys, and must not wait for a merge request.
    - if: $FLEETDIFF_PIPELINES != "branch" || $CI_COMMIT_BRANCH == null || $CI_COMMIT_REF_PROTECTED == "true"
      when: never
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: never
    - if: $CI_OPEN_MERGE_REQUESTS
    # This pipeline will decide a merge request that is opened later. The bot starts the job when that one passes.
    - when: manual
      allow_failure: false
  script:
    - fleetdiff wait --bot '$[[ inputs.bot ]]' --timeout '$[[ inputs.timeout ]]'

# GitLab makes no merge request pipeline for an author who may not merge to the source branch, and goes by that
# branch's own pipeline. This job keeps that one from being green by itself, and comes last to hold up no other.
fleetdiff-promote:
  stage: .post
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: []
  interruptible: true
  inherit:
    default: [tags]
  variables:
    GIT_STRATEGY: none
    FLEETDIFF_PROMOTE_FROM: /^($[[ inputs.promote_from ]])$/
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH =~ $FLEETDIFF_PROMOTE_FROM
      when: manual
      allow_failure: false
  script:
    - fleetdiff wait --bot '$[[ inputs.bot ]]' --timeout '$[[ inputs.timeout ]]'
