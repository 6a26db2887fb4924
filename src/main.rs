fn main() -> std::process::ExitCode {
    planwatch::terraform::act_as_init().unwrap_or_else(planwatch::cli::main)
}
