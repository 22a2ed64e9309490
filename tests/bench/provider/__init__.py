"""`make bench`: the provider beside the Terraform providers that Pulumi's wrap, and beside one that does nothing."""
