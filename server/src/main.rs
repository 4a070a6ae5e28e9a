fn main() -> std::process::ExitCode {
    auv_server::cli::run(std::env::args_os()).into()
}
