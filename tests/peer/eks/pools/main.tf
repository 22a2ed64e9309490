variable "name" {}
variable "trust" {}

resource "aws_iam_role" "this" {
  name               = "${var.name}-nodes"
  path               = "/eks/"
  assume_role_policy = var.trust
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = toset(["arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy", "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"])
  role       = aws_iam_role.this.name
  policy_arn = each.key
}

resource "aws_iam_role_policy" "this" {
  name = "images"
  role = aws_iam_role.this.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "ecr:BatchGetImage", Resource = "*" }]
  })
}

resource "aws_launch_template" "this" {
  name_prefix   = "${var.name}-"
  instance_type = "m5.xlarge"
}

resource "aws_eks_node_group" "this" {
  cluster_name           = "demo"
  node_group_name_prefix = "${var.name}-"
  node_role_arn          = aws_iam_role.this.arn
  subnet_ids             = ["subnet-private-a"]
  depends_on             = [aws_iam_role_policy_attachment.this]

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
}
