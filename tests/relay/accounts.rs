//! No configured provider is ever shared.

use crate::estate::{headlines, scan};
use crate::support::{Moto, Project, scaled};

/// Each planned address names the account that one provider instance saw.
const CODE: &str = r#"
variable "other" {}
provider "aws" {}
provider "aws" {
  alias = "other"
  assume_role { role_arn = "arn:aws:iam::${var.other}:role/plan" }
}
data "aws_caller_identity" "own" {}
data "aws_caller_identity" "other" { provider = aws.other }
resource "terraform_data" "other" { for_each = toset([data.aws_caller_identity.other.account_id]) }
resource "terraform_data" "own" { for_each = toset([data.aws_caller_identity.own.account_id]) }
"#;

const WORKSPACES: [(&str, &str, &str); 2] =
    [("red", "111111111111", "333333333333"), ("blue", "222222222222", "444444444444")];

#[test]
fn workspaces_and_aliases_that_run_at_once_see_only_their_own_accounts() {
    let mut project = Project::new();
    let moto = Moto::start(&mut project);
    project.write("infra/main.tf", CODE);
    let mut config = "concurrency = 2\n[defaults]\nengine = \"terraform\"\nallow_empty_state = true\n".to_owned();
    for (name, own, other) in WORKSPACES {
        let print_keys = format!(
            "keys = boto3.client('sts').assume_role(RoleArn='arn:aws:iam::{own}:role/plan', RoleSessionName='plan')
print('AWS_ACCESS_KEY_ID = \"{{AccessKeyId}}\"\\nAWS_SECRET_ACCESS_KEY = \"{{SecretAccessKey}}\"'.format(**keys['Credentials']))"
        );
        let keys = moto.by_hand(&project, &print_keys);
        config += &format!("[workspaces.{name}]\npath = \"infra\"\n[workspaces.{name}.env]\n{keys}\n");
        config += &format!("TF_VAR_other = \"{other}\"\n");
    }
    project.write("planwatch.toml", config);
    scan(&project, &[]);

    for _ in 0..scaled(2, 20) {
        let runs = scan(&project, &[]);
        for (name, own, other) in WORKSPACES {
            // Another account would have been news, and so would have been confirmed.
            assert_eq!(runs[name]["route"], "relay");
            let planned = |resource, account| format!("create terraform_data.{resource}[\"{account}\"]");
            assert_eq!(headlines(&project, name), [planned("other", other), planned("own", own)]);
        }
    }
}
