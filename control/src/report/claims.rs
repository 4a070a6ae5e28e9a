//! A paper's claims, each beside what was measured.

use maud::html;
use serde::Serialize;

use super::page::Page;
use crate::table::render;

#[derive(Clone, Debug, Serialize)]
pub struct Claim {
    pub claim: String,
    /// What one seed must show for the claim to hold on it.
    pub test: String,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was tested, such as the last policy.
    pub of: String,
    pub verdict: String,
    pub seeds: Vec<Outcome>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub holds: bool,
    pub measured: String,
}

impl Finding {
    pub fn new(of: &str, seeds: impl IntoIterator<Item = Outcome>) -> Self {
        let seeds: Vec<_> = seeds.into_iter().collect();
        let verdict = match seeds.iter().filter(|seed| seed.holds).count() {
            0 => "does not hold".into(),
            count if count == seeds.len() => "holds".into(),
            count => format!("holds on {count} of {} seeds", seeds.len()),
        };
        Self { of: of.into(), verdict, seeds }
    }
}

impl Page {
    pub fn claims(&mut self, claims: &[Claim]) -> &mut Self {
        self.push(html! {
            table.claims {
                thead { tr {
                    th { "Claim, and our test" } th { "Tested" } th { "Verdict" } th { "Measured on each seed" }
                } }
                @for claim in claims { tbody {
                    @for (index, finding) in claim.findings.iter().enumerate() { tr {
                        @if index == 0 { th rowspan=(claim.findings.len()) { (claim.claim) small { (claim.test) } } }
                        @let passes = finding.seeds.iter().filter(|seed| seed.holds).count();
                        td { (finding.of) }
                        td { b.yes[passes == finding.seeds.len()].no[passes == 0] { (finding.verdict) } }
                        td { @for seed in &finding.seeds {
                            @if seed.holds { span.yes { "✓ " (seed.measured) } }
                            @else { span.no { "✗ " (seed.measured) } }
                            " "
                        } }
                    } }
                } }
            }
        })
    }
}

/// The verdicts, for the terminal.
pub fn claims_text(claims: &[Claim]) -> String {
    let row = |finding: &Finding| vec![format!("    {}", finding.of), finding.verdict.clone()];
    let table = render(&claims.iter().flat_map(|claim| &claim.findings).map(row).collect::<Vec<_>>());
    let mut lines = table.split_inclusive('\n');
    let section =
        |claim: &Claim| format!("{}\n{}", claim.claim, String::from_iter(lines.by_ref().take(claim.findings.len())));
    claims.iter().map(section).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_holds_only_if_it_does_on_every_seed() {
        let verdict =
            |seeds: [bool; 3]| Finding::new("", seeds.map(|holds| Outcome { holds, measured: String::new() })).verdict;
        assert_eq!(verdict([true; 3]), "holds");
        assert_eq!(verdict([true, false, true]), "holds on 2 of 3 seeds");
        assert_eq!(verdict([false; 3]), "does not hold");
    }
}
