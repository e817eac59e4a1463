# Every key of the first release's .fleetdiff.yml. The engines that need a tool are disabled.
reclass:
  dir: .
  options: {ignore_class_notfound: true}
puppet:
  root: puppet
  environment: production
  facts: puppet/facts
  compiler: plain
  modulepath: [puppet/site, $basemodulepath]
  hiera_config: puppet/hiera.yaml
  paths: {/etc/puppet/hieradata: puppet/data}
  file_mounts: {files: puppet/files}
  rubylib: [puppet/lib]
  preload: puppet/preload.rb
  enc: [puppet/enc, --yaml]
  puppetfile: "off"
  settings: {strict_variables: "true"}
  inert: ["*.md"]
  timeout: 5m
terraform:
  program: tofu
  roots:
    - envs/staging
    - path: envs/prod
      name: europe
      workspaces: [blue, green]
      var_files: ["{workspace}.tfvars"]
      backend_files: [backend.hcl]
      backend_config: {key: "prod/{workspace}"}
  exclude: [envs/old/**]
  refresh: false
  lock: true
  timeout: 10m
salt:
  pillar_roots: {base: [pillar]}
  file_roots: {base: [salt]}
  grains: grains.json
  master_config: [master.conf]
  options: {pillar_source_merging_strategy: recurse}
  ext_pillars: [file_tree]
  stubs: {mine.get: {}}
  mount: /srv/fleet
commands:
  - name: inventory
    list: [cat, list.json]
    list_at: [all, hosts]
    show: [cat, "{target}.json"]
    dir: tools
    env: {LANG: C}
    noun: machine
    timeout: 1m
disable: [puppet, terraform, salt]
gate:
  comment_only: true
  allow: [broken, failing, unchecked, removed_root, delete, replace]
  max_fleet_percent: 40
  max_target_percent: 90
  protected_targets: [db*]
  protected_resources: [workers]
  author_may_accept: true
ignore:
  - address: stamp
  - address: Cron[*]
    parameter: minute
secrets:
  keys: [licence_code]
  show: [token_bucket]
time_budget: 20m
