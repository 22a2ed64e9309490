locals {
  cluster = "/subscriptions/00000000-0000-4000-8000-00000000a2e5/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/demo"
}

resource "azurerm_kubernetes_cluster_node_pool" "counted" {
  count                 = 2
  name                  = "counted${count.index}"
  kubernetes_cluster_id = local.cluster
  vm_size               = "Standard_D4s_v5"
  node_count            = count.index + 1
  priority              = "Spot"
  eviction_policy       = "Delete"
  node_labels           = { tier = "batch", "kubernetes.azure.com/scalesetpriority" = "spot" }
  node_taints           = ["tier=batch:NoSchedule", "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
}

module "pools" {
  source  = "./pools"
  cluster = local.cluster
  names   = ["web", "api"]
}
