# Every key of the first release's grants file. The command line takes the entry without projects.
- projects: [infra/**]
  network: true
  env: [AWS_ACCESS_KEY_ID]
  paths: [/srv/shared-data]
  memory_mib: 4096
  puppet:
    modules: [/usr/share/puppet/modules]
    repositories:
      - url: https://git.example.invalid/ops/private.git
        ref: main
        path: /etc/puppet/private
        public: true
    fetch_modules: true
    puppetdb:
      url: https://puppetdb.example.invalid:8081
      ca: /etc/fleetdiff/ca.pem
      cert: /etc/fleetdiff/cert.pem
      key: /etc/fleetdiff/key.pem
      token_file: /etc/fleetdiff/token
      query: '["=", "environment", "production"]'
  terraform:
    provider_mirror: /var/cache/providers
    download_providers: true
- memory_mib: 2048
