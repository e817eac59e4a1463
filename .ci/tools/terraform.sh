# Both programs, and a real provider. Its package is laid out as a provider mirror already.
command -v tofu >/dev/null || conda_install "opentofu=1.11"
command -v terraform >/dev/null || conda_install "terraform=1.11"
export FLEETDIFF_TEST_PROVIDER_MIRROR="$TOOLS/conda/plugins"
[ -d "$FLEETDIFF_TEST_PROVIDER_MIRROR/registry.terraform.io/hashicorp/random" ] || conda_install terraform-provider-random
