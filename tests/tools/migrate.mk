# `migrate`, on states that the real OpenTofu writes. pyproject.toml keeps tests/peer out of `make test`.

.PHONY: test-peer

test-peer: dev-build $(PULUMI_TOOLS) $(YAML_HOST) $(PYTHON_PACKAGES) $(PEER) ## Move groups over from the real OpenTofu
	$(VENV)/bin/pytest tests/peer
