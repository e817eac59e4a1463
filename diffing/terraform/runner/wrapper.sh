#!/usr/bin/env bash
# Terragrunt runs this in the place of OpenTofu or Terraform. It leaves the plan's JSON in its own
# folder, since a second run of Terragrunt would read every dependency again. And it answers for the
# dependencies whose outputs fleetdiff has put below given/, as if those had been applied.
# Any shell could run it, but dash would drop a variable such as TF_VAR_disk-size.
here=${0%/*}
unit=${PWD%%/.terragrunt-cache/*}
given=$here/given$unit/outputs.json

# run keeps what the program says when it fails, apart from Terragrunt's own log, and the inputs that it may quote.
run() {
	"$FLEETDIFF_PROGRAM" "$@" 2>"$here/errors.$$" && return
	status=$?
	cat "$here/errors.$$" >&2
	mv "$here/errors.$$" "$here/errors"
	env -0 >"$here/environment"
	printf '%s\n%s\n%s' "$1" "$status" "$unit" >"$here/failed"
	exit "$status"
}

case " $* " in
" -version ")
	echo "$FLEETDIFF_PROGRAM_VERSION"
	;;
" init "*)
	printf %s "$PWD" >"$here/initialised"
	[ -f "$given" ] || run "$@"
	;;
" output"*" -json "*)
	printf %s "$unit" >"$here/fetched.$$"
	if [ -f "$given" ]; then cat "$given"; else run "$@"; fi >"$here/outputs.$$"
	cat "$here/outputs.$$"
	;;
" plan "*)
	run "$@" >/dev/null
	run show -json -no-color "$here/plan" >"$here/plan.json"
	[ ! -f .terraform/terraform.tfstate ] || cp .terraform/terraform.tfstate "$here/backend.json"
	;;
*)
	exec "$FLEETDIFF_PROGRAM" "$@"
	;;
esac
