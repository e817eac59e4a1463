# `make dist` sets the variables, and stages the files under dist/stage.
name: fleetdiff
arch: ${ARCH}
version: ${VERSION}
maintainer: ${MAINTAINER}
section: admin
description: |
  show what a merge request does to a fleet
  Finds the hosts that a change touches, compares their Puppet catalogs,
  Terraform plans and Salt or reclass pillars, and posts one summary to GitLab
  or Gerrit.
depends:
  - git (>= 1:2.38)
  - ca-certificates
recommends:
  - bubblewrap
suggests:
  - puppet-agent
umask: 0o022
contents:
  - src: dist/stage/fleetdiff_${VERSION}_linux_${ARCH}/fleetdiff
    dst: /usr/bin/fleetdiff
    expand: true
  - src: deploy/fleetdiff.service
    dst: /usr/lib/systemd/system/fleetdiff.service
  - dst: /etc/fleetdiff
    type: dir
  - src: deploy/fleetdiff.env
    dst: /etc/fleetdiff/fleetdiff.env
    type: config|noreplace
    file_info:
      mode: 0o600
  - src: dist/stage/completions/fleetdiff.bash
    dst: /usr/share/bash-completion/completions/fleetdiff
  - src: dist/stage/completions/fleetdiff.zsh
    dst: /usr/share/zsh/vendor-completions/_fleetdiff
  - src: dist/stage/completions/fleetdiff.fish
    dst: /usr/share/fish/vendor_completions.d/fleetdiff.fish
  - src: schemas/*.json
    dst: /usr/share/fleetdiff/schemas/
  - src: dist/stage/manual
    dst: /usr/share/doc/fleetdiff
    type: tree
scripts:
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm
