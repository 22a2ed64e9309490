# OpenTofu and the Terraform providers that Pulumi's wrap. They are large, so `make test` does without them.

PEER := $(TOOLS)/peer/bin/tofu

$(PEER):
	@$(call need,micromamba,It installs OpenTofu and its providers from conda-forge.)
	micromamba create --yes --quiet --prefix $(TOOLS)/peer --override-channels --channel conda-forge \
		opentofu=1.11.5 terraform-provider-aws=6.46.0 terraform-provider-google=7.33.0
