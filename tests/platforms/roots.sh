# shellcheck shell=bash disable=SC2154
# The stages that follow the README in a fresh Debian 13, which has make and no compiler. Making it needs root.

# make_root NAME: sets `root`, and puts the checkout's files in its /home/user/kiln. A later run goes on from there.
make_root() {
  ((EUID == 0)) || { echo 'This stage needs root, for debootstrap and chroot.' >&2 && return 1; }
  root=$work/$1
  if [[ ! -d $root/home/user ]]; then
    rm -rf "$root"
    debootstrap --variant=minbase --include=make trixie "$root" >/dev/null
    chroot "$root" useradd --create-home user
  fi
  # Behind a proxy, only this machine's own certificates will do.
  cp /etc/ssl/certs/ca-certificates.crt "$root/etc/certificates.crt"
  mkdir -p "$root/home/user/kiln"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --files-from=- --ignore-failed-read | tar --extract --directory "$root/home/user/kiln"
  chroot "$root" chown -R user:user /home/user
}

# inside USER COMMAND: the mounts end with the command.
inside() {
  # shellcheck disable=SC2016
  unshare --mount bash -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; mount --rbind /sys "$0/sys"; exec "$@"' "$root" \
    chroot "--userspec=$1:$1" "$root" env -i HOME=/home/user PATH=/usr/local/bin:/usr/bin:/usr/sbin "JOBS=$jobs" \
    SSL_CERT_FILE=/etc/certificates.crt PIP_CERT=/etc/certificates.crt bash -ec "cd ~/kiln; $2"
}

follow_readme() {
  inside "$1" 'make demo'
  if ((${#topics[@]} == 0)); then
    inside "$1" 'make test'
  else
    inside "$1" "make configure-tests; PATH=\$PWD/build/conda/bin:\$PATH tests/platforms/run-topics build/default ${topics[*]}"
  fi
}

stage_debian13() {
  make_root debian13
  follow_readme root
}

stage_no-root() {
  type -P micromamba >/dev/null || { echo 'This stage needs micromamba.' >&2 && return 1; }
  make_root no-root
  cp "$(type -P micromamba)" "$root/usr/local/bin/"
  follow_readme user
}
