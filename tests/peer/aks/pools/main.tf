variable "cluster" {
  type = string
}

variable "names" {
  type = set(string)
}

resource "azurerm_kubernetes_cluster_node_pool" "this" {
  for_each              = var.names
  name                  = each.key
  kubernetes_cluster_id = var.cluster
  vm_size               = "Standard_D2s_v5"
  auto_scaling_enabled  = true
  min_count             = 1
  max_count             = 4
  zones                 = ["1", "2"]

  upgrade_settings {
    max_surge = "33%"
  }

  kubelet_config {
    cpu_manager_policy = "static"
  }
}
