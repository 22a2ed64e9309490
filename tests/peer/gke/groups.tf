resource "google_container_node_pool" "counted" {
  count      = 2
  name       = "counted-${count.index}"
  cluster    = "projects/demo-project/locations/us-central1-a/clusters/demo"
  node_count = count.index + 1

  node_config {
    machine_type = "e2-standard-4"
    spot         = true
    labels       = { tier = "batch" }

    taint {
      key    = "tier"
      value  = "batch"
      effect = "NO_SCHEDULE"
    }
  }
}

module "pools" {
  source = "./pools"
  names  = ["web", "api"]
}
