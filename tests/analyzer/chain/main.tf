resource "terraform_data" "base" {
  triggers_replace = var.v
}

module "pair" {
  source = "./pair"
  parent = terraform_data.base.id
}

resource "terraform_data" "last" {
  input = module.pair.first_id
}

locals {
  base = terraform_data.base.id
}

resource "terraform_data" "by_local" {
  input = local.base
}

resource "terraform_data" "triggered" {
  lifecycle {
    replace_triggered_by = [terraform_data.base]
  }
}

# It changes, and comes after the base, but not because of it.
resource "terraform_data" "bystander" {
  input      = var.v
  depends_on = [terraform_data.base]
}

resource "terraform_data" "under" {
  triggers_replace = var.v
}

resource "terraform_data" "own_order" {
  triggers_replace = var.v
  lifecycle {
    create_before_destroy = true
  }
}

resource "terraform_data" "unchanged" {
  depends_on = [terraform_data.under, terraform_data.own_order]
  lifecycle {
    create_before_destroy = true
  }
}
