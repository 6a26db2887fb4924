variable "parent" {}

resource "terraform_data" "first" {
  count            = 2
  triggers_replace = var.parent
}

resource "terraform_data" "second" {
  count = 2
  input = terraform_data.first[count.index].id
}

output "first_id" {
  value = terraform_data.first[0].id
}
