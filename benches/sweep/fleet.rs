//! AWS workspaces of twelve resources each, applied to moto.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::standalone::Standalone;
use crate::support::{Moto, Project, run};

/// Applying mostly waits for DynamoDB.
const APPLIED_AT_ONCE: usize = 12;

/// Workspace and address of each resource that is not as its code says.
pub type Answer = BTreeSet<(String, String)>;

pub struct Fleet {
    pub project: Project,
    pub moto: Moto,
    pub names: Vec<String>,
    pub workers: usize,
    pub truth: Answer,
}

impl Fleet {
    /// Every fourth workspace has a tag that was changed by hand.
    pub fn build(size: usize, workers: usize) -> Self {
        let mut project = Project::new();
        let moto = Moto::start(&mut project);
        let names = (0..size).map(|number| format!("ws{number:03}")).collect();
        let mut fleet = Self { project, moto, names, workers, truth: Answer::new() };
        fleet.write();
        for batch in fleet.names.chunks(APPLIED_AT_ONCE) {
            std::thread::scope(|scope| {
                for name in batch {
                    scope.spawn(|| apply(&fleet.project, name));
                }
            });
        }
        let retag = "ec2 = boto3.client('ec2')
for name in names:
    vpc = ec2.describe_vpcs(Filters=[{'Name': 'tag:Name', 'Values': [name]}])['Vpcs'][0]
    ec2.create_tags(Resources=[vpc['VpcId']], Tags=[{'Key': 'Name', 'Value': 'by hand'}])";
        fleet.change_by_hand(4, "aws_vpc.main", retag);
        fleet
    }

    pub fn give_every_workspace_news(&mut self) {
        let shorten = "logs = boto3.client('logs')
for name in names:
    logs.put_retention_policy(logGroupName=name, retentionInDays=1)";
        self.change_by_hand(1, "aws_cloudwatch_log_group.app", shorten);
    }

    fn change_by_hand(&mut self, every: usize, address: &str, python: &str) {
        let names: Vec<_> = self.names.iter().step_by(every).collect();
        self.moto.by_hand(&self.project, &format!("names = {names:?}\n{python}"));
        self.truth.extend(names.into_iter().map(|name| (name.clone(), address.to_owned())));
    }

    fn write(&self) {
        self.project.write(".template/main.tf", include_str!("workspace.tf"));
        self.project.run_in(".template", "terraform", &["init"]);
        std::fs::create_dir(self.project.path("infra")).unwrap();
        let mut config = format!("concurrency = {}\n", self.workers);
        for name in &self.names {
            self.project.run_in("", "cp", &["-RP", ".template", &format!("infra/{name}")]);
            self.project.write(&format!("infra/{name}/terraform.tfvars"), format!("name = \"{name}\"\n"));
            writeln!(config, "[workspaces.{name}]\npath = \"infra/{name}\"\nengine = \"terraform\"").unwrap();
        }
        self.project.write("planwatch.toml", config);
    }
}

/// Through a relay, only to make the set-up quick.
fn apply(project: &Project, name: &str) {
    let dir = format!("infra/{name}");
    let relay = Standalone::start(project, &dir, &[]);
    let mut terraform = project.command("terraform");
    run(relay.attach(&mut terraform).current_dir(project.path(&dir)).args(["apply", "-auto-approve"])).ok();
}
