//! Finds the quoted text in HCL or JSON that may be a local path. It parses nothing, so that no syntax can hide
//! a path from it; what it takes wrongly for one names no file.

#[derive(Debug, PartialEq, Eq)]
pub struct Literal {
    pub start: Start,
    /// With `*` for each interpolation.
    pub path: String,
    pub role: Role,
}

/// The folder that a path starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// That of the file that holds it.
    File,
    /// That of the root module or unit.
    Working,
    /// The nearest folder above the unit that has it.
    Parents,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A module, a dependency or an included file.
    Called,
    /// The argument of `file()` or its like.
    Read,
    Other,
}

pub fn find(text: &str, is_terragrunt: bool) -> Vec<Literal> {
    let mut found = Vec::new();
    for line in text.lines().map(str::trim_start).filter(|line| !line.starts_with('#') && !line.starts_with("//")) {
        if is_terragrunt && line.contains("find_in_parent_folders()") {
            found.push(Literal { start: Start::Parents, path: "terragrunt.hcl".to_owned(), role: Role::Called });
        }
        let mut offset = 0;
        for piece in line.split('"') {
            found.extend(literal(line[..offset].trim_end_matches(['"', ' ', '\t', '=', ':']), piece, is_terragrunt));
            offset = line.len().min(offset + piece.len() + 1);
        }
    }
    found
}

fn literal(before: &str, text: &str, is_terragrunt: bool) -> Option<Literal> {
    let name = before.trim_end_matches('(').rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let is_call = before.ends_with('(');
    if is_call && name == "find_in_parent_folders" {
        return Some(Literal { start: Start::Parents, path: text.to_owned(), role: Role::Called });
    }
    let role = match name {
        "source" | "config_path" if !is_call => Role::Called,
        _ if is_terragrunt && text.ends_with(".hcl") => Role::Called,
        _ if is_call && name.contains("file") => Role::Read,
        _ => Role::Other,
    };
    // A quote inside an interpolation leaves a piece that starts with its closing brackets.
    let (start, path) = match text.split_once("}/").filter(|_| text.starts_with(['$', ')'])) {
        Some(("${path.module" | "${get_parent_terragrunt_dir()", path)) => (Start::File, path),
        Some(("${path.root" | "${path.cwd" | "${get_terragrunt_dir()", path)) => (Start::Working, path),
        Some((_, path)) if is_terragrunt || path.contains("../") => (Start::Unknown, path),
        Some(_) => return None,
        None if role == Role::Called && !is_terragrunt => {
            (Start::File, Some(text).filter(|text| text.starts_with('.'))?)
        }
        None => (Start::Working, text),
    };
    let is_wanted = role != Role::Other || path.contains("..") || (is_terragrunt && start != Start::Working);
    let path = with_wildcards(path);
    (is_wanted && !path.is_empty() && !path.starts_with(['/', '*'])).then_some(Literal { start, path, role })
}

fn with_wildcards(path: &str) -> String {
    let mut parts = path.split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |path, part| path + "*" + part.split_once('}').map_or("", |(_, rest)| rest)).replace("%s", "*")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str, is_terragrunt: bool) -> Vec<String> {
        let show = |one: Literal| format!("{:?} {:?} {}", one.role, one.start, one.path);
        find(text, is_terragrunt).into_iter().map(show).collect()
    }

    #[test]
    fn finds_the_paths_of_terraform_code() {
        for (text, expected) in [
            (r#"module "a" { source = "../modules/a" }"#, "Called File ../modules/a"),
            (r#"{"module": {"a": {"source": "./a"}}}"#, "Called File ./a"),
            (r#"x = templatefile("${path.module}/t/${var.os}.sh", {})"#, "Read File t/*.sh"),
            (r#"x = yamldecode(file("users.yaml"))"#, "Read Working users.yaml"),
            (r#"path = "../state/terraform.tfstate""#, "Other Working ../state/terraform.tfstate"),
            (r#"program = ["sh", "${local.here}/../bin/x"]"#, "Other Unknown ../bin/x"),
        ] {
            assert_eq!(paths(text, false), [expected], "{text}");
        }
        let none = "source = \"hashicorp/aws\"\n# source = \"../old\"\nkey = \"${var.bucket}/modules\"";
        assert_eq!(paths(none, false), [""; 0]);
    }

    #[test]
    fn finds_the_paths_of_terragrunt_code() {
        assert_eq!(paths("path = find_in_parent_folders()", true), ["Called Parents terragrunt.hcl"]);
        assert_eq!(paths(r#"source = "${get_repo_root()}/modules//vpc""#, true), ["Called Unknown modules//vpc"]);
        assert_eq!(
            paths(r#"path = "${dirname(find_in_parent_folders("root.hcl"))}/common/db.hcl""#, true),
            ["Called Parents root.hcl", "Called Unknown common/db.hcl"]
        );
    }
}
