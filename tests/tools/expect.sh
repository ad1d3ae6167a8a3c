# shellcheck shell=bash
# Assertions for the tests that are shell scripts. Each leaves the command's output in `output`.

fail() {
  printf 'FAILED: %s\n%s\n' "$1" "${output:-}" >&2
  exit 1
}

succeeds() { output=$("$@" 2>&1) || fail "$* did not succeed"; }

succeeds_silently() {
  succeeds "$@"
  [[ -z $output ]] || fail "$* printed something"
}

fails() { if output=$("$@" 2>&1); then fail "$* succeeded"; fi; }

says() { [[ $output == *"$1"* ]] || fail "the output lacks '$1'"; }

does_not_say() { [[ $output != *"$1"* ]] || fail "the output holds '$1'"; }

# Moves to a new folder, which is removed at the end.
enter_scratch_folder() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
}
