# Read by the script beside it, which lays the files out under root/.
name: evictd
arch: ${PACKAGE_ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: admin
priority: optional
maintainer: The evictd authors
homepage: https://github.com/evictd/evictd
license: Apache-2.0
description: |-
  node agent that evicts pods under resource pressure
  evictd keeps a Linux node alive when its workloads eat its memory, disk,
  inodes or PIDs. It takes the kubelet's eviction settings, and needs no kubelet.

contents:
  - {src: root/usr/bin/evictd, dst: /usr/bin/evictd}
  - {src: evictd, dst: /usr/bin/kubectl-evictd, type: symlink, file_info: {mode: 0777}}
  - {dst: /etc/evictd, type: dir}
  - {dst: /etc/evictd/conf.d, type: dir}
  - {src: root/etc/evictd/config.yaml, dst: /etc/evictd/config.yaml, type: config|noreplace}
  - {src: root/usr/lib/systemd/system/evictd.service, dst: /usr/lib/systemd/system/evictd.service}
  - {src: root/usr/share/doc/evictd/copyright, dst: /usr/share/doc/evictd/copyright, packager: deb}
  - {src: root/usr/share/doc/evictd/copyright, dst: /usr/share/licenses/evictd/LICENSE, packager: rpm, type: license}
  - {dst: /usr/share/evictd, type: dir}
  - {src: root/usr/share/evictd/*, dst: /usr/share/evictd/}
  - {src: root/usr/share/man/man8/evictd.8.gz, dst: /usr/share/man/man8/evictd.8.gz}
  - {src: root/usr/share/bash-completion/completions/evictd, dst: /usr/share/bash-completion/completions/evictd}
  - {src: root/usr/share/fish/vendor_completions.d/evictd.fish, dst: /usr/share/fish/vendor_completions.d/evictd.fish}
  - {src: root/usr/share/zsh/site-functions/_evictd, dst: /usr/share/zsh/vendor-completions/_evictd, packager: deb}
  - {src: root/usr/share/zsh/site-functions/_evictd, dst: /usr/share/zsh/site-functions/_evictd, packager: rpm}

overrides:
  deb:
    depends: [init-system-helpers (>= 1.54~)]
    scripts: {postinstall: deb/postinst, preremove: deb/prerm, postremove: deb/postrm}
  rpm:
    conflicts: [systemd < 239]
    scripts: {postinstall: rpm/post, preremove: rpm/preun, postremove: rpm/postun}

# The unit's filter has @system-service, which came with systemd 239. The agent also runs without systemd.
deb:
  breaks: [systemd (<< 239)]

rpm:
  # It would otherwise be the builder's host name.
  buildhost: localhost
