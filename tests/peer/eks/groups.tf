resource "aws_eks_node_group" "counted" {
  count           = 2
  cluster_name    = "demo"
  node_group_name = "counted-${count.index}"
  node_role_arn   = aws_iam_role.shared.arn
  subnet_ids      = ["subnet-private-a", "subnet-private-b"]
  instance_types  = ["m5.large", "m5a.large"]
  capacity_type   = "SPOT"
  labels          = { tier = "batch" }
  tags            = { team = "shop" }
  depends_on      = [aws_iam_role_policy_attachment.shared]

  scaling_config {
    min_size     = 0
    desired_size = count.index
    max_size     = 4
  }

  taint {
    key    = "tier"
    value  = "batch"
    effect = "NO_SCHEDULE"
  }
}

module "pools" {
  source   = "./pools"
  for_each = { "web" = "web", "it's \"$${odd}\"" = "odd" }
  name     = each.value
  trust    = local.trust
}

data "aws_eks_node_group" "theirs" {
  cluster_name    = "demo"
  node_group_name = "theirs"
}

resource "aws_launch_template" "unused" {
  name          = "unused"
  instance_type = "m5.large"
}
