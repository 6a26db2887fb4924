//! The phrases by which engines, providers and clouds give away what went wrong.

use super::Words;
use crate::domain::failure::{Category, Failure, Step};

/// What the runner can try by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::terraform) enum Remedy {
    Init,
    DownloadAfresh,
    ForgetSavedBackend,
    NameWorkspace,
}

pub(super) struct Sign {
    category: Category,
    /// In lower case. One that starts with `^` must start the error's summary; another may be anywhere.
    phrases: &'static [&'static str],
    cause: &'static str,
    next_step: &'static str,
    pub remedy: Option<Remedy>,
}

impl Sign {
    const fn new(category: Category, cause: &'static str, next_step: &'static str) -> Self {
        Self { category, phrases: &[], cause, next_step, remedy: None }
    }

    const fn shown_by(self, phrases: &'static [&'static str]) -> Self {
        Self { phrases, ..self }
    }

    const fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub fn is_in(&self, words: &Words) -> bool {
        self.phrases.iter().any(|phrase| match phrase.strip_prefix('^') {
            Some(start) => words.summary.starts_with(start),
            None => words.all.contains(phrase),
        })
    }

    pub fn failure(&self, step: Step) -> Failure {
        Failure::new(self.category, step, self.cause, self.next_step)
    }
}

const MORE_MEMORY: &str = "Lower concurrency or give the machine more memory; each provider alias is a process.";

pub(super) const UNKNOWN: Sign =
    Sign::new(Category::Other, "the engine reported an error", "Find the cause in the code or its credentials.");

pub(super) const KILLED: Sign =
    Sign::new(Category::OutOfMemory, "the engine was killed, most likely for lack of memory", MORE_MEMORY);

pub(super) const DISK_FULL: Sign =
    Sign::new(Category::DiskFull, "the disk is full", "Free space in data_dir and TMPDIR; the next run then recovers.")
        .shown_by(&["no space left on device", "disk quota exceeded"]);

pub(super) const BACKEND: Sign = Sign::new(
    Category::Backend,
    "the backend is not fully configured, or its state cannot be read",
    "Check the backend block, backend_config and backend_config_files.",
)
.shown_by(&[
    "backend configuration",
    "configuring the backend",
    "^error loading state",
    "^failed to load state",
    "^error loading the state",
    "^error refreshing state",
    "failed to get existing workspaces",
    "workspaces not supported",
    "state migration",
]);

/// A root cause comes before what follows from it, and the engine's fixed summaries before loose phrases.
#[rustfmt::skip]
pub(super) const SIGNS: &[Sign] = &[
    DISK_FULL,
    Sign::new(Category::OutOfMemory, "the machine ran out of memory", MORE_MEMORY)
        .shown_by(&["runtime: out of memory", "cannot allocate memory", "signal: killed"]),
    Sign::new(Category::VersionMismatch, "the engine's version is not one that the code or its state allows",
        "Install the version that required_version names, or point binary at it.")
        .shown_by(&[
            "^unsupported terraform core version", "^unsupported opentofu core version", "^incompatible module",
            "^unsupported state file format", "which is newer than current", "the currently installed version of",
        ]),
    Sign::new(Category::VersionMismatch, "the version manager has no engine to run here",
        "Install the version that the folder asks for, and trust its configuration.")
        .shown_by(&["mise error", "no version is set for", "no compatible version found", "auto-install is disabled"]),
    Sign::new(Category::MissingVariable, "a required variable has no value", "Give it in var_files or variables.")
        .shown_by(&["^no value for required variable", "^unassigned variable"]),
    Sign::new(Category::MissingVariable, "a required environment variable is not set", "Give it in the workspace's env.")
        .shown_by(&["required environment variable"]),
    Sign::new(Category::MissingVariable, "a variable has a value that the code does not accept",
        "Correct it in var_files or variables.")
        .shown_by(&["^invalid value for variable", "^invalid value for input variable"]),
    Sign::new(Category::Backend, "a dependency of this unit has no outputs", "Apply the dependency first.")
        .shown_by(&["but detected no outputs"]),
    Sign::new(Category::Syntax, "the folder holds no Terraform code", "Point path at a root module.")
        .shown_by(&["^no configuration files", "did not find any terraform files", "did not find any opentofu files"]),
    Sign::new(Category::Backend, "the backend's settings have changed", "Give them in backend_config.")
        .shown_by(&["^backend configuration changed", "^backend type changed", "^invalid command-line option"])
        .remedy(Remedy::ForgetSavedBackend),
    Sign::new(Category::Backend, "the backend has no workspace of this name", "Set workspace to one that exists.")
        .shown_by(&["currently selected workspace", "no existing workspaces"])
        .remedy(Remedy::NameWorkspace),
    Sign::new(Category::Backend, "the backend is not initialised", "Check the backend block and backend_config.")
        .shown_by(&["^backend initialization required", "initialization required: please run"])
        .remedy(Remedy::Init),
    Sign::new(Category::ProviderDownload, "a provider or module is not installed", "Check that `init` works in the folder.")
        .shown_by(&[
            "^inconsistent dependency lock file", "required plugins are not installed", "^module not installed",
            "^module source has changed", "^module version requirements have changed", "^missing required provider",
        ])
        .remedy(Remedy::Init),
    Sign::new(Category::ProviderDownload, "a provider does not match the checksums in the lock file",
        "Run `terraform providers lock` with a -platform for this machine, and commit the lock file.")
        .shown_by(&["match any of the checksums", "text file busy"])
        .remedy(Remedy::DownloadAfresh),
    Sign::new(Category::VersionMismatch, "a provider's version does not fit the code, the lock file or the state",
        "Run `terraform init -upgrade`, and commit the lock file.")
        .shown_by(&[
            "does not match configured version constraint", "no available releases match",
            "^resource instance managed by newer provider version", "^incompatible provider version",
            "incompatible api version with plugin",
        ]),
    Sign::new(Category::Syntax, "the code is not valid", "Correct it; `terraform validate` shows the same error.")
        .shown_by(&[
            "^argument or block definition required", "^unclosed configuration block", "^unsupported argument",
            "^unsupported block type", "^unsupported attribute", "^missing required argument", "^invalid expression",
            "^invalid block definition", "^invalid argument name", "^invalid character", "^invalid multi-line string",
            "^invalid single-argument block", "^invalid reference", "^invalid resource type", "^invalid data source",
            "^invalid function argument", "^invalid index", "^invalid template", "^invalid type specification",
            "^invalid for_each argument", "^invalid count argument", "^invalid escape sequence", "^invalid operand",
            "^reference to undeclared", "^call to unknown function", "^missing newline after", "^missing expression",
            "^missing item separator", "^missing attribute separator", "^missing key/value separator",
            "^missing name for", "^extraneous", "^unterminated", "^unbalanced parentheses", "^attribute redefined",
            "^duplicate resource", "^duplicate variable", "^duplicate output", "^duplicate module", "^duplicate local",
            "^duplicate provider", "^duplicate required providers", "^incorrect attribute value type",
            "^variables not allowed", "^unknown variable", "^cycle", "^unreadable module directory",
            "^invalid json", "^root value must be", "^invalid lock file", "^failed to read dependency lock file",
        ]),
    Sign::new(Category::PreventDestroy, "prevent_destroy blocks a planned destroy",
        "Undo the change that causes it, or remove the guard if the destroy is meant.")
        .shown_by(&["^instance cannot be destroyed", "^resource instance cannot be destroyed"]),
    Sign::new(Category::Condition, "a precondition or postcondition does not hold", "Correct what it checks.")
        .shown_by(&["^resource precondition failed", "^resource postcondition failed", "^module output value precondition"]),
    Sign::new(Category::Throttled, "the cloud is limiting the rate of requests",
        "Put the workspace in a group with a lower concurrency, or plan less often.")
        .shown_by(&[
            "throttlingexception", "throttling:", " throttled", "rate exceeded", "rate limit",
            "ratelimitexceeded", "requestlimitexceeded",
            "toomanyrequests", "too many requests", "slowdown", "statuscode: 429", "statuscode=429", "error 429",
            "status 429", "response code 429", "retry quota exceeded",
        ]),
    Sign::new(Category::Credentials, "credentials are missing, have expired or do not allow a read",
        "Give the workspace credentials that can read its state, modules and resources.")
        .shown_by(&[
            "no valid credential sources", "nocredentialproviders", "failed to refresh cached credentials",
            "failed to get shared config profile", "invalidclienttokenid", "invalidaccesskeyid", "expiredtoken",
            "signaturedoesnotmatch", "unrecognizedclient", "authfailure", "accessdenied", "access denied",
            "unauthorized", "not authorized", "authorizationfailed", "forbidden", "permission_denied",
            "could not find default credentials", "invalid_grant", "aadsts", "az login", "unable to build authorizer",
            "required token could not be found", "authentication failed", "could not read username",
            "permission denied (publickey", "requires auth", "invalid auth", "statuscode: 401", "statuscode: 403",
            "statuscode=401", "statuscode=403", "error 401", "error 403", "cannot assume iam role",
        ]),
    Sign::new(Category::Network, "a service could not be reached",
        "Check the network and proxy between this machine and the backend, the registry and the cloud.")
        .shown_by(&[
            "connection refused", "connection reset", "no such host", "i/o timeout", "tls handshake timeout",
            "network is unreachable", "no route to host", "could not resolve host", "server misbehaving",
            "failure in name resolution", "context deadline exceeded", "client.timeout exceeded",
            "connection timed out", "failed to connect to", "service unavailable", "serviceunavailable",
            "bad gateway", "gateway timeout", "statuscode: 500", "statuscode: 502", "statuscode: 503", "statuscode: 504",
        ]),
    Sign::new(Category::Other, "a provider crashed", "Try another version of the provider.")
        .shown_by(&["stack trace from the", "panic: "]),
    Sign::new(Category::OutOfMemory, "a provider was killed, most likely for lack of memory", MORE_MEMORY)
        .shown_by(&["^plugin did not respond", "^request cancelled"]),
    Sign::new(Category::ProviderDownload, "a provider does not start", "Check that it is built for this machine.")
        .shown_by(&["failed to instantiate provider", "^failed to load plugin schemas"])
        .remedy(Remedy::Init),
    Sign::new(Category::ProviderDownload, "a provider could not be downloaded",
        "Check its source and version, and the mirrors in the CLI configuration.")
        .shown_by(&[
            "^failed to query available provider packages", "^failed to install provider", "^failed to resolve provider",
            "^invalid provider registry host",
        ]),
    Sign::new(Category::ProviderDownload, "a module could not be downloaded", "Check its source, version and credentials.")
        .shown_by(&[
            "^failed to download module", "^module not found", "^error accessing remote module registry",
            "^unresolvable module version constraint", "^failed to expand subdir globs", "error downloading",
        ]),
    BACKEND,
];
