/// What is wrong with a vehicle, and the entry of its file to look at.
#[derive(Debug)]
pub struct Refusal {
    /// A key or a section's heading. It is empty if no one line is at fault.
    pub entry: String,
    pub problem: String,
}

impl Refusal {
    pub fn new(entry: &str, problem: impl Into<String>) -> Self {
        Self { entry: entry.into(), problem: problem.into() }
    }
}
