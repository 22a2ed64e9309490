# The code that stays: the role of the counted groups has another user.

locals {
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role" "shared" {
  name               = "shared-nodes"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "shared" {
  role       = aws_iam_role.shared.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "terraform_data" "aws_auth" {
  input = yamlencode([{ rolearn = aws_iam_role.shared.arn }])
}
