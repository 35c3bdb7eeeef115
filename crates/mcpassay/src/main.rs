/// An audit makes many small allocations, which the system allocators serve more slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mcpassay::run(std::env::args_os())
}
