variable "names" {}

resource "google_container_node_pool" "this" {
  for_each           = toset(var.names)
  name               = each.key
  cluster            = "regional"
  location           = "us-central1"
  initial_node_count = 1

  autoscaling {
    min_node_count = 1
    max_node_count = 3
  }

  management {
    auto_repair  = true
    auto_upgrade = true
  }

  node_config {
    machine_type    = "e2-medium"
    image_type      = "COS_containerd"
    disk_size_gb    = 50
    service_account = "nodes@demo-project.iam.gserviceaccount.com"
    oauth_scopes    = ["https://www.googleapis.com/auth/cloud-platform"]
    resource_labels = { team = "shop" }
    metadata        = { disable-legacy-endpoints = "true" }
  }
}
