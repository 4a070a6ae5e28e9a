#[global_allocator]
static ALLOCATOR: auv_server::CountingAllocator = auv_server::CountingAllocator;

fn main() -> std::process::ExitCode {
    auv_server::cli::run(std::env::args_os()).into()
}
