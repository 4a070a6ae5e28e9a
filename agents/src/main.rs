fn main() -> std::process::ExitCode {
    auv_agent::cli::run()
}
