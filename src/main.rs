fn main() -> std::process::ExitCode {
    planwatch::cli::main()
}
